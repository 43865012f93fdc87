#pragma once

#include "graph/index_space.h"

#include <llvm/IR/IRBuilder.h>

namespace nnc {

/// Translates index expressions to integer arithmetic of the width of a pointer, or on a GPU,
/// where that would take several instructions, of 32 bits.
class IndexEmitter {
public:
  /// Gives what the array of sizes holds at a slot.
  using SizeAt = llvm::function_ref<llvm::Value*(size_t slot)>;

  /// Reads the sizes at the builder's place.
  IndexEmitter(llvm::IRBuilder<>& builder, const IndexSpace& space, SizeAt sizeAt);

  llvm::IntegerType* type() const { return type_; }
  llvm::Value* constant(int64_t value) const { return llvm::ConstantInt::getSigned(type_, value); }

  /// Does nothing if `variable` is a constant.
  void bind(const Index& variable, llvm::Value* value, int64_t lane = 0);

  /// Values emitted between these two are not reused afterwards.
  void enterScope() { scopes_.emplace_back(); }
  void leaveScope() { scopes_.pop_back(); }

  llvm::Value* emit(const Index& index, int64_t lane = 0);
  /// `base + offset`, summed from outer loops to inner ones so that most of it can be hoisted.
  llvm::Value* emitAddress(llvm::Type* element, llvm::Value* base, const Index& offset,
                           int64_t lane = 0);

private:
  llvm::Value* emitVariable(size_t number, int64_t lane);
  llvm::Value* emitRatio(const IndexSpace::Variable& ratio, int64_t lane);
  llvm::Value* emitTerm(const Affine::Term& term, int64_t lane);
  /// The innermost counter that the term depends on.
  size_t loopOf(const Affine::Term& term) const;
  /// The terms other than lanes, outermost first, and the constant that is left.
  std::pair<std::vector<Affine::Term>, int64_t> orderedTerms(const Index& index,
                                                             int64_t lane) const;

  llvm::IRBuilder<>& builder_;
  const IndexSpace& space_;
  bool isForGpu_;
  llvm::IntegerType* type_;
  /// By divisor and shift: the least integer above `2^shift / divisor`.
  std::map<std::pair<Index, int>, llvm::Value*> reciprocals_;
  /// By variable and lane.
  std::vector<std::map<std::pair<size_t, int64_t>, llvm::Value*>> scopes_;
};

} // namespace nnc
