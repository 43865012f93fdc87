#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace nnc {

/// The target's `size_t`, in which all indices are computed too.
inline llvm::IntegerType* sizeTypeOf(const llvm::Module& module) {
  return module.getDataLayout().getIntPtrType(module.getContext());
}

/// In the entry block of the builder's function, so that its frame has a fixed size.
inline llvm::AllocaInst* stackSlot(const llvm::IRBuilder<>& builder, llvm::Type* type,
                                   llvm::Value* count = nullptr) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, count);
}

/// Leaves the builder after what `then` emits, which may return from the function.
inline void emitIf(llvm::IRBuilder<>& builder, llvm::Value* condition,
                   llvm::function_ref<void()> then) {
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  auto* taken = llvm::BasicBlock::Create(builder.getContext(), "then", function);
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "after", function);
  builder.CreateCondBr(condition, taken, after);
  builder.SetInsertPoint(taken);
  then();
  if (builder.GetInsertBlock()->getTerminator() == nullptr)
    builder.CreateBr(after);
  after->moveAfter(builder.GetInsertBlock());
  builder.SetInsertPoint(after);
}

/// Runs what `body` emits with a counter from `begin` to before `end`, and at least once.
inline void emitLoop(llvm::IRBuilder<>& builder, llvm::Value* begin, llvm::Value* end,
                     llvm::function_ref<void(llvm::Value* counter)> body) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(builder.getContext(), "loop", before->getParent());
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* counter = builder.CreatePHI(begin->getType(), 2);
  counter->addIncoming(begin, before);
  body(counter);
  llvm::Value* one = llvm::ConstantInt::get(begin->getType(), 1);
  llvm::Value* next = builder.CreateAdd(counter, one, "", true, true);
  counter->addIncoming(next, builder.GetInsertBlock());
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "after", before->getParent());
  builder.CreateCondBr(builder.CreateICmpNE(next, end), loop, after);
  builder.SetInsertPoint(after);
}

/// Builds one of the small functions around the kernels. They use only the baseline's instructions,
/// so they can run on a CPU that the kernels cannot.
class FunctionBuilder : public llvm::IRBuilder<> {
public:
  /// The function is internal until it is exported.
  FunctionBuilder(llvm::Module& module, const llvm::Twine& name, llvm::Type* result,
                  llvm::ArrayRef<llvm::Type*> parameters)
      : IRBuilder(module.getContext()),
        function_(llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                         llvm::Function::InternalLinkage, name, module)) {
    function_->setDoesNotThrow();
    function_->setUWTableKind(llvm::UWTableKind::Default);
    SetInsertPoint(addBlock("entry"));
  }

  llvm::Function* function() const { return function_; }
  llvm::Value* argument(size_t index) const {
    return function_->getArg(static_cast<unsigned>(index));
  }
  llvm::IntegerType* sizeType() const { return sizeTypeOf(*function_->getParent()); }
  llvm::ConstantInt* getSize(uint64_t value) const {
    return llvm::ConstantInt::get(sizeType(), value);
  }
  void exportFunction() const { function_->setLinkage(llvm::Function::ExternalLinkage); }

  llvm::BasicBlock* addBlock(const llvm::Twine& name) const {
    return llvm::BasicBlock::Create(Context, name, function_);
  }

  /// An array of these values, which all have one type.
  llvm::Value* onStack(llvm::ArrayRef<llvm::Value*> values) {
    llvm::Type* type = values.front()->getType();
    llvm::Value* array = stackSlot(*this, type, getSize(values.size()));
    for (size_t i = 0; i < values.size(); ++i)
      CreateStore(values[i], CreateConstGEP1_64(type, array, i));
    return array;
  }

  /// Goes on where `condition` is false.
  void returnIf(llvm::Value* condition, llvm::Value* result) {
    emitIf(*this, condition, [&] { CreateRet(result); });
  }

private:
  llvm::Function* function_;
};

} // namespace nnc
