#include "passes/integer_operands.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/quantize.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/convolution.h"
#include "passes/whole_numbers.h"

#include <algorithm>
#include <map>
#include <utility>

namespace nnc {
namespace {

/// Up to here float32 holds every whole number.
constexpr double kLargestExactFloat = 1 << 24;
/// About what Winograd's algorithm gains in 16 bits, with its transforms.
constexpr double kWinogradGain = 2;

bool slidesByOne(Value product) {
  const std::optional<Convolution> convolution = asConvolution(product);
  return convolution && std::ranges::any_of(convolution->windows, [&](const SlidingWindow& window) {
           return window.stride == 1 && product->domain()[window.tap] != 1;
         });
}

/// Whole numbers, held as `cast<dtype>(x + offset)`.
struct Encoding {
  DType dtype = DType::I16;
  int64_t offset = 0;
  bool operator==(const Encoding&) const = default;
};

std::optional<Encoding> encodingIn(DType dtype, Interval range) {
  const Interval limits = limitsOf(dtype);
  if (limits.contains(range))
    return Encoding{dtype, 0};
  if (bytesOf(dtype) == 1 && range.size() <= limits.size())
    return Encoding{dtype, limits.low - range.low};
  return std::nullopt;
}

/// What a tensor of whole numbers was cast from.
Value uncast(Value x) {
  while (x->op == Op::Cast && wholeRangeOf(x) && wholeRangeOf(x->operands[0]) == wholeRangeOf(x))
    x = x->operands[0];
  return x;
}

/// How one product is computed. Its operands are `input - zeroPoint` and `weights`.
struct Plan {
  size_t weightsOperand = 1;
  Value input;
  /// A single number that is known only at run time, or null.
  Value zeroPoint;
  Value weights;
  Encoding ofInput;
  Encoding ofWeights;
};

std::optional<Plan> planFor(Value product, size_t weightsOperand, const MatrixInstruction& dot) {
  Plan plan{.weightsOperand = weightsOperand,
            .input = uncast(product->operands[1 - weightsOperand]),
            .weights = uncast(product->operands[weightsOperand])};
  const Interval ofWeights = *wholeRangeOf(plan.weights);
  plan.ofWeights.dtype = limitsOf(DType::I8).contains(ofWeights) ? DType::I8 : DType::I16;
  if (!dot.takes(dot.left, plan.ofWeights.dtype) || !limitsOf(DType::I16).contains(ofWeights) ||
      !isExactWith(dot, plan.weights))
    return std::nullopt;
  std::optional<Encoding> ofInput = encodingIn(dot.left, *wholeRangeOf(plan.input));
  if (!ofInput && plan.input->op == Op::Sub && productOf(plan.input->operands[1]->shape) == 1 &&
      !isBroadcast(plan.input->operands[0], plan.input) && wholeRangeOf(plan.input->operands[0]) &&
      wholeRangeOf(plan.input->operands[1]) && bytesOf(plan.input->dtype) >= bytesOf(DType::I32) &&
      !overhangs(product, 1 - weightsOperand)) {
    plan.zeroPoint = plan.input->operands[1];
    plan.input = uncast(plan.input->operands[0]);
    ofInput = encodingIn(dot.left, *wholeRangeOf(plan.input));
  }
  if (!ofInput)
    return std::nullopt;
  plan.ofInput = *ofInput;
  return plan;
}

/// Makes a contraction's first operand large enough for its windows, with a fill around it.
Value paddedFor(Value product, int64_t fill) {
  const Value input = product->operands[0];
  const std::vector<Layout::Margin> overhang = overhangOf(product, 0);
  Node padded = *product;
  Shape shape = input->shape;
  IndexMap map = variables(input->rank());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = shape[axis] + overhang[axis].before + overhang[axis].after;
    map[axis] = map[axis] - overhang[axis].before;
    padded.maps[0][axis] = padded.maps[0][axis] + overhang[axis].before;
  }
  padded.operands[0] = view(input, shape, map, static_cast<double>(fill));
  return product->graph->add(padded, padded.operands);
}

/// What the contraction would give if its first operand were 1 everywhere.
Value sumsOfWeights(Value product) {
  Shape shape = product->shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (!dependsOn(product->maps[1], axis))
      shape[axis] = 1;
  return reduce(Op::Add, cast(product->operands[1], product->dtype), product->maps[1], shape,
                product->reduction);
}

class Narrower {
public:
  Narrower(const Graph& graph, const PassContext& context)
      : isInvariant_(findInvariants(graph)),
        mayUseWinograd_(context.optimization == Optimization::Speed) {
    for (const Value node : graph.nodes()) {
      if (node->op != Op::Contract || node->dtype != DType::I32 || !largestSumOf(node))
        continue;
      if (const std::optional<Plan> plan = choosePlan(node, context.target)) {
        plans_.emplace(node->id, *plan);
        want(plan->input, plan->ofInput);
      }
    }
  }

  Value replace(Rewriter& rewriter, Value old) {
    if (const auto plan = plans_.find(old->id); plan != plans_.end())
      return narrowProduct(rewriter, old, plan->second);
    if (const auto wanted = wanted_.find(old->id); wanted != wanted_.end()) {
      const Encoding encoding = wanted->second;
      const Value narrow = narrowed_[old->id] = encoded(rewriter, old, encoding);
      const Value wide = cast(narrow, old->dtype);
      return encoding.offset == 0 ? wide : wide - numberIn(wide, encoding.offset);
    }
    if (isExactInFloats(old))
      return cast(inFloats(rewriter, old), old->dtype);
    if (old->op == Op::Cast && old->dtype == DType::F32 && isExactInFloats(old->operands[0]) &&
        !plans_.contains(old->operands[0]->id))
      return rewriter[old->operands[0]]->operands[0];
    return {};
  }

private:
  static bool isExactInFloats(Value node) {
    return node->op == Op::Contract && node->dtype == DType::I32 &&
           largestSumOf(node).value_or(2 * kLargestExactFloat) <= kLargestExactFloat;
  }

  /// A scalar that wraps around as the tensor's elements do.
  static Value numberIn(Value tensor, int64_t number) {
    return scalarLike(tensor, castNumber(number, DType::I64, tensor->dtype));
  }

  std::optional<Plan> choosePlan(Value product, const Target& target) const {
    const auto isInvariant = [&](size_t i) { return isInvariant_[product->operands[i]->id]; };
    const size_t weights = isInvariant(0) && !isInvariant(1) ? 0 : 1;
    // Packing a narrow operand in every call costs more than it saves. But a convolution in floats
    // might become Winograd's, which is not exact.
    const bool suitsFloats = isExactInFloats(product) && !asConvolution(product);
    if (!hasColumns(product, weights) || (!isInvariant(weights) && suitsFloats))
      return std::nullopt;
    for (const MatrixInstruction& dot : target.dots) {
      const bool losesToWinograd = mayUseWinograd_ && dot.left != DType::I16 &&
                                   dot.speedup < kWinogradGain * target.dots.back().speedup &&
                                   slidesByOne(product);
      if (!isInteger(dot.left) || losesToWinograd)
        continue;
      if (const std::optional<Plan> plan = planFor(product, weights, dot))
        return plan;
    }
    return std::nullopt;
  }

  void want(Value x, Encoding encoding) {
    if (isInvariant_[x->id] || bytesOf(x->dtype) <= bytesOf(encoding.dtype) ||
        x->kind() == OpKind::Source || !wanted_.emplace(x->id, encoding).second)
      return;
    if (x->op == Op::Concat || x->op == Op::Reshape)
      for (const Value part : x->operands)
        want(uncast(part), encoding);
  }

  Value encoded(Rewriter& rewriter, Value x, Encoding encoding) const {
    x = uncast(x);
    if (narrowed_.contains(x->id) && wanted_.at(x->id) == encoding)
      return narrowed_.at(x->id);
    if ((x->op == Op::Concat || x->op == Op::Reshape) && !narrowed_.contains(x->id) &&
        wanted_.contains(x->id)) {
      std::vector<Value> parts = x->operands;
      for (Value& part : parts)
        part = encoded(rewriter, part, encoding);
      return withTypeOfOperands(x, parts);
    }
    Value whole = rewriter[x] ? rewriter[x] : rewriter.copy(x);
    if (whole->op == Op::Sub && isFloat(whole->dtype))
      whole =
          asIntegers(whole->operands[0], DType::I32) - asIntegers(whole->operands[1], DType::I32);
    whole = asIntegers(whole, encoding.offset == 0 ? encoding.dtype : DType::I32);
    return cast(encoding.offset == 0 ? whole : whole + encoding.offset, encoding.dtype);
  }

  /// Unlike a cast from floats, this has no tests for what does not fit.
  static Value asIntegers(Value x, DType dtype) {
    x = uncast(x);
    const std::optional<Interval> range = wholeRangeOf(x);
    const bool comesFromFloats = x->dtype == DType::F32 || x->op == Op::RoundWithin;
    if (!comesFromFloats || x->dtype == dtype || !range || !limitsOf(dtype).contains(*range))
      return cast(x, dtype);
    return roundWithin(x->op == Op::RoundWithin ? x->operands[0] : x, *range, dtype);
  }

  Value narrowProduct(Rewriter& rewriter, Value old, const Plan& plan) const {
    Operation operation = *old;
    operation.maps = {old->maps[1 - plan.weightsOperand], old->maps[plan.weightsOperand]};
    const Value input = encoded(rewriter, plan.input, plan.ofInput);
    Value sums =
        rewriter.graph().add(operation, {input, encoded(rewriter, plan.weights, plan.ofWeights)});
    const int64_t offset = plan.ofInput.offset;
    if (offset == 0 && !plan.zeroPoint)
      return sums;
    if (overhangs(sums, 0))
      sums = paddedFor(sums, offset);
    const Value excess =
        plan.zeroPoint ? reshape(asIntegers(rewriter[plan.zeroPoint], DType::I32), {}) + offset
                       : numberIn(sums, offset);
    return sums - sumsOfWeights(sums) * excess;
  }

  static Value inFloats(Rewriter& rewriter, Value old) {
    std::vector<Value> operands = old->operands;
    for (Value& operand : operands)
      operand = cast(rewriter[uncast(operand)], DType::F32);
    return contract(operands[0], old->maps[0], operands[1], old->maps[1], old->shape,
                    old->reduction);
  }

  std::vector<bool> isInvariant_;
  bool mayUseWinograd_;
  // All by the id of an old node.
  std::map<size_t, Plan> plans_;
  /// The encoding of the first product that reads it.
  std::map<size_t, Encoding> wanted_;
  std::map<size_t, Value> narrowed_;
};

} // namespace

Graph chooseIntegerOperands(const Graph& graph, const PassContext& context) {
  Narrower narrower(graph, context);
  return rewrite(graph,
                 [&](Rewriter& rewriter, Value old) { return narrower.replace(rewriter, old); });
}

} // namespace nnc
