#include "codegen/emit_index.h"

#include "codegen/function_builder.h"
#include "support/error.h"

#include <llvm/TargetParser/Triple.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace nnc {

using Kind = IndexSpace::Variable::Kind;

namespace {

/// Multiplying by a reciprocal with this many bits after the point divides exactly, if the product
/// fits 64 bits.
std::optional<int> shiftFor(const IndexSpace::Variable& ratio, const IndexSpace& space) {
  const auto bitsOf = [&](const Index& index) {
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(space.range(index).high)));
  };
  const int shift = bitsOf(ratio.argument) + bitsOf(ratio.factor);
  return shift + bitsOf(ratio.argument) < 64 ? std::optional(shift) : std::nullopt;
}

} // namespace

IndexEmitter::IndexEmitter(llvm::IRBuilder<>& builder, const IndexSpace& space, SizeAt sizeAt)
    : builder_(builder), space_(space),
      isForGpu_(llvm::Triple(builder.GetInsertBlock()->getModule()->getTargetTriple()).isNVPTX()),
      type_(isForGpu_ ? builder.getInt32Ty() : sizeTypeOf(*builder.GetInsertBlock()->getModule())),
      scopes_(1) {
  const auto isOfSizes = [&](const Index& index) {
    return std::ranges::all_of(space.roots(index), [&](size_t root) {
      return space.variables()[root].kind == Kind::Size;
    });
  };
  for (size_t number = 0; number < space.variables().size(); ++number) {
    const IndexSpace::Variable& variable = space.variables()[number];
    if (variable.kind == Kind::Size) {
      bind(Index::variable(number), sizeAt(variable.slot));
    } else if (variable.kind == Kind::Ratio && !isForGpu_ && isOfSizes(variable.factor)) {
      if (const std::optional<int> shift = shiftFor(variable, space)) {
        llvm::Value* divisor = builder.CreateZExt(emit(variable.factor), builder.getInt64Ty());
        reciprocals_[{variable.factor, *shift}] =
            builder.CreateAdd(builder.CreateUDiv(builder.getInt64(uint64_t{1} << *shift), divisor),
                              builder.getInt64(1));
      }
    }
  }
}

void IndexEmitter::bind(const Index& variable, llvm::Value* value, int64_t lane) {
  if (const auto number = variable.asVariable())
    scopes_.back()[{*number, lane}] = value;
}

size_t IndexEmitter::loopOf(const Affine::Term& term) const {
  // Counters are numbered in the order in which their loops open.
  return space_.roots(Index::variable(term.variable)).back();
}

std::pair<std::vector<Affine::Term>, int64_t> IndexEmitter::orderedTerms(const Index& index,
                                                                         int64_t lane) const {
  std::vector<std::pair<size_t, Affine::Term>> byLoop;
  int64_t rest = index.constant();
  for (const Affine::Term& term : index.terms()) {
    if (space_.variables()[term.variable].kind == Kind::Lane)
      rest += term.coefficient * lane;
    else
      byLoop.emplace_back(loopOf(term), term);
  }
  std::ranges::sort(byLoop);
  std::vector<Affine::Term> terms;
  terms.reserve(byLoop.size());
  for (const auto& [loop, term] : byLoop)
    terms.push_back(term);
  return {terms, rest};
}

llvm::Value* IndexEmitter::emitTerm(const Affine::Term& term, int64_t lane) {
  llvm::Value* value = emitVariable(term.variable, lane);
  return term.coefficient == 1 ? value : builder_.CreateNSWMul(value, constant(term.coefficient));
}

llvm::Value* IndexEmitter::emit(const Index& index, int64_t lane) {
  const auto [terms, rest] = orderedTerms(index, lane);
  if (isForGpu_ && !Interval{INT32_MIN, INT32_MAX}.contains(space_.range(index)))
    fail("a tensor, with its padding, is past a GPU's limit of {} elements; try a smaller --batch",
         INT32_MAX);
  // Each loop's terms are summed apart, so that indices which share them share their sum.
  llvm::Value* sum = constant(rest);
  llvm::Value* ofLoop = constant(0);
  for (size_t i = 0; i < terms.size(); ++i) {
    ofLoop = builder_.CreateAdd(emitTerm(terms[i], lane), ofLoop, "", false, !isForGpu_);
    if (!isForGpu_ || i + 1 == terms.size() || loopOf(terms[i + 1]) != loopOf(terms[i]))
      sum = builder_.CreateAdd(std::exchange(ofLoop, constant(0)), sum, "", false, !isForGpu_);
  }
  return sum;
}

llvm::Value* IndexEmitter::emitAddress(llvm::Type* element, llvm::Value* base, const Index& offset,
                                       int64_t lane) {
  const auto [terms, rest] = orderedTerms(offset, lane);
  if (isForGpu_)
    base = builder_.CreateGEP(element, base, emit(offset - rest));
  else
    for (const Affine::Term& term : terms)
      base = builder_.CreateGEP(element, base, emitTerm(term, lane));
  return rest == 0 ? base : builder_.CreateGEP(element, base, constant(rest));
}

llvm::Value* IndexEmitter::emitRatio(const IndexSpace::Variable& ratio, int64_t lane) {
  llvm::Value* dividend = emit(ratio.argument, lane);
  const std::optional<int> shift = shiftFor(ratio, space_);
  const auto reciprocal = shift ? reciprocals_.find({ratio.factor, *shift}) : reciprocals_.end();
  if (reciprocal == reciprocals_.end())
    return builder_.CreateUDiv(dividend, emit(ratio.factor));
  llvm::Value* scaled =
      builder_.CreateMul(builder_.CreateZExt(dividend, builder_.getInt64Ty()), reciprocal->second);
  return builder_.CreateTrunc(builder_.CreateLShr(scaled, *shift), type_);
}

llvm::Value* IndexEmitter::emitVariable(size_t number, int64_t lane) {
  const IndexSpace::Variable& variable = space_.variables()[number];
  if (lane != 0 && space_.lanesOf(variable.argument) == 1)
    lane = 0;
  for (const auto& scope : scopes_)
    if (const auto known = scope.find({number, lane}); known != scope.end())
      return known->second;
  ensure(variable.kind != Kind::Free && variable.kind != Kind::Lookup,
         "a variable is used only where it is bound");

  const Interval arguments = space_.range(variable.argument);
  llvm::Value* value = nullptr;
  if (variable.kind == Kind::Quotient || variable.kind == Kind::Remainder) {
    // Shifted until it cannot be negative, the dividend divides without regard to sign.
    const int64_t shift = std::min<int64_t>(floorDiv(arguments.low, variable.divisor), 0);
    const bool isNarrow = arguments.high - shift * variable.divisor <= UINT32_MAX;
    llvm::Type* type = isNarrow ? builder_.getInt32Ty() : type_; // Narrow divisions are cheaper.
    value = builder_.CreateTrunc(emit(variable.argument - shift * variable.divisor, lane), type);
    llvm::Value* divisor = llvm::ConstantInt::get(type, variable.divisor);
    if (variable.kind == Kind::Remainder)
      value = builder_.CreateZExt(builder_.CreateURem(value, divisor), type_);
    else
      value = builder_.CreateNSWAdd(builder_.CreateZExt(builder_.CreateUDiv(value, divisor), type_),
                                    constant(shift));
  } else if (variable.kind == Kind::Product) {
    value = builder_.CreateMul(emit(variable.argument, lane), emit(variable.factor));
  } else if (variable.kind == Kind::Ratio) {
    value = emitRatio(variable, lane);
  } else {
    value = emit(variable.argument, lane);
    if (arguments.low < variable.range.low)
      value = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value,
                                             constant(variable.range.low));
    if (arguments.high > variable.range.high)
      value = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, value,
                                             constant(variable.range.high));
  }
  scopes_.back()[{number, lane}] = value;
  return value;
}

} // namespace nnc
