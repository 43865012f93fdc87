#include "passes/integer_products.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/quantize.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/whole_numbers.h"

#include <algorithm>
#include <limits>

namespace nnc {
namespace {

/// `cast(round_within(x))` is one op.
Value roundToWiderType(Value node) {
  if (node->op != Op::Cast || node->operands[0]->op != Op::RoundWithin ||
      (node->dtype != DType::F32 && node->dtype != DType::I32))
    return {};
  const Value rounding = node->operands[0];
  return roundWithin(rounding->operands[0], roundingBoundsOf(rounding), node->dtype);
}

Value dropInnerRound(Value node) {
  if (node->op != Op::RoundWithin || node->operands[0]->op != Op::Round)
    return {};
  return roundWithin(node->operands[0]->operands[0], roundingBoundsOf(node), node->dtype);
}

/// `round_within(round(x) + z) - z` rounds within other bounds.
Value cancelZeroPoint(Value node) {
  if (node->op != Op::Sub || node->operands[0]->op != Op::RoundWithin ||
      bytesOf(node->dtype) < bytesOf(DType::I32) || !node->operands[1]->splat())
    return {};
  const Value shifted = node->operands[0]->operands[0];
  const std::optional<Interval> range = wholeRangeOf(node);
  if (!range || shifted->op != Op::Add || shifted->operands[0]->op != Op::Round ||
      shifted->operands[0]->shape != node->shape ||
      shifted->operands[1]->splat() != node->operands[1]->splat())
    return {};
  return roundWithin(shifted->operands[0]->operands[0], *range, node->dtype);
}

Graph cancelRoundTrips(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, Value old) {
    const Value node = rewriter.copy(old);
    for (const auto rule : {roundToWiderType, dropInnerRound, cancelZeroPoint})
      if (const Value simpler = rule(node))
        return simpler;
    return node;
  });
}

/// `whole * scale`. A null scale is 1.
struct ScaledIntegers {
  Value whole;
  Value scale;
};

std::optional<ScaledIntegers> asScaledIntegers(Value x) {
  if (wholeRangeOf(x) && !x->splat())
    return ScaledIntegers{x, {}};
  if (x->op == Op::Mul && !isBroadcast(x->operands[0], x) && wholeRangeOf(x->operands[0]) &&
      !x->operands[0]->splat())
    return ScaledIntegers{x->operands[0], x->operands[1]};
  if (x->op != Op::Reshape && (x->op != Op::View || x->fill != 0))
    return std::nullopt;
  const std::optional<ScaledIntegers> moved = asScaledIntegers(x->operands[0]);
  if (!moved || !moved->scale || productOf(moved->scale->shape) != 1)
    return std::nullopt;
  return ScaledIntegers{x->graph->add(*x, {moved->whole}), reshape(moved->scale, {})};
}

Value asIntegerProduct(Value product) {
  std::vector<Value> operands;
  Value scale;
  for (size_t i = 0; i < product->operands.size(); ++i) {
    const std::optional<ScaledIntegers> split = asScaledIntegers(product->operands[i]);
    const Value own = split && split->scale ? scaleOfSums(split->scale, product, i) : Value();
    if (!split || (split->scale && !own))
      return {};
    operands.push_back(cast(split->whole, DType::I32));
    if (own)
      scale = scale ? scale * own : own;
  }
  const Value sums = contract(operands[0], product->maps[0], operands[1], product->maps[1],
                              product->shape, product->reduction);
  const std::optional<double> largest = largestSumOf(sums);
  if (!largest || *largest > std::numeric_limits<int32_t>::max())
    return {};
  return scale ? cast(sums, DType::F32) * scale : cast(sums, DType::F32);
}

} // namespace

Graph useIntegerProducts(const Graph& graph, const PassContext& /*context*/) {
  return rewrite(cancelRoundTrips(graph), [](Rewriter& rewriter, Value old) {
    const Value node = rewriter.copy(old);
    const Value integer =
        old->op == Op::Contract && old->dtype == DType::F32 ? asIntegerProduct(node) : Value();
    return integer ? integer : node;
  });
}

} // namespace nnc
