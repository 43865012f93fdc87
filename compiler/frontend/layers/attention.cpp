#include "frontend/layers/attention.h"

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/indexing.h"
#include "frontend/layers/linear.h"
#include "graph/build.h"
#include "support/error.h"

#include <cmath>
#include <limits>

namespace nnc {
namespace {

constexpr size_t kHeadAxis = 1;
constexpr size_t kLengthAxis = 2;
constexpr size_t kLastAxis = 3;
constexpr Number kMasked = -std::numeric_limits<Number>::infinity();

/// The matrix product for each head of `a`, with the head of `b` that serves it.
Value productByHeads(Value a, Value b) {
  const Extent& heads = a->shape[kHeadAxis];
  const Extent& groups = b->shape[kHeadAxis];
  if (groups == heads)
    return matmul(a, b);
  const std::optional<Extent> shared = exactQuotient(heads, groups);
  if (!shared)
    fail("{} heads of queries do not divide among {} of keys and values", toString(heads),
         toString(groups));
  const Value grouped = regrouped(a, kHeadAxis, kHeadAxis + 1, {groups, *shared});
  return regrouped(matmul(grouped, withNewAxes(b, kHeadAxis + 1)), kHeadAxis, kHeadAxis + 2,
                   {heads});
}

Value applyMasks(Value scores, const AttentionOptions& options) {
  Value masked = options.bias ? scores + options.bias : scores;
  if (options.mask)
    masked = select(options.mask, masked, kMasked);
  if (options.causal)
    masked = select(less(0, diagonalNumbers(scores)), kMasked, masked);
  return conformed(masked, scores->shape);
}

} // namespace

Value splitHeads(Value x, int64_t heads) {
  const std::optional<Extent> size =
      x->rank() == 3 && heads > 0 ? exactQuotient(x->shape.back(), heads) : std::nullopt;
  if (!size)
    fail("expected [batch, length, features] with features that divide into {} heads, but the "
         "input is {}",
         heads, toString(x->shape));
  return swapAxes(regrouped(x, 2, 3, {heads, *size}), kHeadAxis, kLengthAxis);
}

Value mergeHeads(Value x) {
  const Extent features = x->shape[kHeadAxis] * x->shape[kLastAxis];
  return regrouped(swapAxes(x, kHeadAxis, kLengthAxis), 2, 4, {features});
}

Attention attend(Value query, Value key, Value value, const AttentionOptions& options) {
  for (const Value operand : {query, key, value})
    if (operand->rank() != kLastAxis + 1)
      fail("expected [batch, heads, length, size], but an operand is {}", toString(operand->shape));
  const double scale = options.scale
                           ? *options.scale
                           : 1 / std::sqrt(static_cast<double>(query->shape[kLastAxis].fixed()));
  Attention steps;
  steps.scores = productByHeads(query, swapAxes(key, kLengthAxis, kLastAxis)) * scale;
  steps.capped = options.softcap == 0
                     ? steps.scores
                     : tanh(steps.scores * (1 / options.softcap)) * options.softcap;
  steps.masked = applyMasks(steps.capped, options);
  const bool mayHideAllKeys = options.bias || options.mask;
  steps.weights = (mayHideAllKeys ? softmaxOrZeros : softmax)(steps.masked, kLastAxis);
  steps.output = productByHeads(steps.weights, value);
  return steps;
}

Value selfAttention(Value x, const AttentionWeights& weights, int64_t heads,
                    const AttentionOptions& options) {
  const Extent& features = x->shape.back();
  const auto projection = [&](int64_t part) {
    const auto rowsOf = [&](Value all) { return slice(all, 0, features * part, features); };
    return splitHeads(linear(x, rowsOf(weights.inWeight), rowsOf(weights.inBias)), heads);
  };
  const Value mixed = attend(projection(0), projection(1), projection(2), options).output;
  return linear(mergeHeads(mixed), weights.outWeight, weights.outBias);
}

Value rotatePairs(Value x, Value cosines, Value sines, bool interleaved) {
  const size_t axis = x->rank() - 1;
  const int64_t size = x->shape[axis].fixed();
  const int64_t pairs = cosines->shape.back().fixed();
  if (2 * pairs > size)
    fail("{} has too few elements along its last axis for {} pairs", toString(x->shape), pairs);
  // With an axis for the two of a pair, flipping that axis brings each element its partner.
  const size_t pairAxis = interleaved ? axis + 1 : axis;
  const Value turning = slice(x, axis, 0, 2 * pairs);
  const Value own =
      regrouped(turning, axis, axis + 1, interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const Value partner = stridedSlice(own, pairAxis, 1, 2, -1);
  const Value sign = positionsAlong(own, pairAxis, x->dtype) * 2 - 1;
  const auto forPairs = [&](Value table) {
    return withNewAxes(table, table->rank() - (interleaved ? 0 : 1));
  };
  const Value turned = own * forPairs(cosines) + partner * (forPairs(sines) * sign);
  const Value front = reshape(conformed(turned, own->shape), turning->shape);
  return 2 * pairs == size ? front
                           : concat({front, slice(x, axis, 2 * pairs, size - 2 * pairs)}, axis);
}

} // namespace nnc
