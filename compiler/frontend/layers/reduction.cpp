#include "frontend/layers/reduction.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/math.h"
#include "graph/scan.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <limits>

namespace nnc {
namespace {

constexpr int64_t kBlock = 16;
/// An axis whose bound is not known yet is cut into blocks this many times. What is left then costs
/// less than the first level, up to 2^28 elements.
constexpr int kLevelsOfVaryingAxis = 3;

/// Takes time in proportion to the square of the extent.
Value cumulativeDirectly(Op combiner, Value x, size_t axis, Prefix prefix) {
  const Value terms = withNewAxes(x, axis);
  const Value term = positionsAlong(terms, axis + 1);
  const Value result = positionsAlong(withNewAxes(x, axis + 1), axis);
  const Value lead = prefix.reverse ? term - result : result - term;
  const Value counted =
      select(less(lead, prefix.exclusive ? 1 : 0), neutralOf(combiner, x->dtype), terms);
  return reshape(reduceAxes(combiner, counted, {axis + 1}), x->shape);
}

/// Each result is its prefix within a block, combined with the totals of the blocks before that.
Value cumulativeByBlocks(Op combiner, Value x, size_t axis, Prefix prefix, int level) {
  const Extent extent = x->shape[axis];
  if (extent.isFixed() ? extent.fixed() <= 2 * kBlock : level == kLevelsOfVaryingAxis)
    return cumulativeDirectly(combiner, x, axis, prefix);
  const Extent count = ceilDiv(extent, kBlock);
  const Value padded = slice(x, axis, 0, count * kBlock, neutralOf(combiner, x->dtype));
  const Value blocks = regrouped(padded, axis, axis + 1, {count, kBlock});
  const Value totals = withoutAxes(reduceAxes(combiner, blocks, {axis + 1}), {axis + 1});
  const Value before = cumulativeByBlocks(
      combiner, totals, axis, {.exclusive = true, .reverse = prefix.reverse}, level + 1);
  const Value within = cumulativeDirectly(combiner, blocks, axis + 1, prefix);
  const Value all = elementwise(combiner, {withNewAxes(before, axis + 1), within});
  return slice(reshape(all, padded->shape), axis, 0, extent);
}

/// Whether `a` is nearer the maximum or minimum than `b`. A NaN is above every number.
Value precedes(Op combiner, Value a, Value b) {
  const auto [low, high] = combiner == Op::Max ? std::pair(b, a) : std::pair(a, b);
  return isFloat(a->dtype) ? maximum(less(low, high), less(isNan(low), isNan(high)))
                           : less(low, high);
}

/// The position of the element that follows the one at `last`, or of the first if that is negative.
Value nextInOrder(Op combiner, Value x, size_t axis, Value last) {
  const Value position = positionsAlong(x, axis);
  const Value taken = gather(x, last, axis);
  const Value follows = select(precedes(combiner, x, taken), 0, less(last, position));
  const Value isLeft = select(precedes(combiner, taken, x), 1, maximum(follows, less(last, 0)));
  // NaN would win a minimum, so there it waits until nothing else is left.
  const Value competes = combiner == Op::Min ? select(equal(x, x), isLeft, 0) : isLeft;
  const Value best =
      reduceAxes(combiner, select(competes, x, neutralOf(combiner, x->dtype)), {axis});
  const Value extent = sizeLike(position, x->shape[axis]);
  const Value turn = select(precedes(combiner, best, x), position + extent, position);
  const Value first = reduceAxes(Op::Min, select(isLeft, turn, extent * 2), {axis});
  return select(less(first, extent), first, first - extent);
}

} // namespace

Value sumAxes(Value x, const Axes& axes) {
  return reduceAxes(Op::Add, x, axes);
}

Value l1Norm(Value x, const Axes& axes) {
  return sumAxes(abs(x), axes);
}

Value l2Norm(Value x, const Axes& axes) {
  return sqrt(sumAxes(x * x, axes));
}

Value logSumExp(Value x, const Axes& axes) {
  const Value largest = detach(reduceAxes(Op::Max, x, axes));
  const Value shift =
      select(less(abs(largest), std::numeric_limits<Number>::infinity()), largest, 0);
  return log(sumAxes(exp(x - shift), axes)) + shift;
}

Value argExtremum(Op combiner, Value x, size_t axis, Tie winner) {
  Value wins = equal(x, reduceAxes(combiner, x, {axis}));
  if (isFloat(x->dtype))
    wins = maximum(wins, isNan(x));
  const Value position = positionsAlong(x, axis);
  if (winner == Tie::Last)
    return reduceAxes(Op::Max, select(wins, position, 0), {axis});
  return reduceAxes(Op::Min, select(wins, position, sizeLike(position, x->shape[axis] - 1)),
                    {axis});
}

Value topPositions(Op combiner, Value x, size_t axis, const Extent& count) {
  const Extent extent = x->shape[axis];
  if (!requireAtMost(*x->graph, count, extent))
    fail("axis {} of {} has fewer than {} elements", axis, toString(x->shape), toString(count));
  Shape one = x->shape;
  one[axis] = 1;
  const Value none = constant(*x->graph, one, {-1}, DType::I32);
  const Value steps = iota(*x->graph, {count}, 0, DType::I32);
  const Value found =
      scan(none, {steps}, {detach(x)}, [&](Value last, const auto&, const auto& wholes) {
        return nextInOrder(combiner, wholes[0], axis, last);
      });
  return withoutAxes(swapAxes(slice(found, 0, 1, count), 0, axis + 1), {0});
}

Value cumulative(Op combiner, Value x, size_t axis, Prefix prefix) {
  return cumulativeByBlocks(combiner, x, axis, prefix, 0);
}

} // namespace nnc
