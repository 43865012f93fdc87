#include "frontend/layers/reduction.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/math.h"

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
      select(less(abs(largest), std::numeric_limits<double>::infinity()), largest, 0);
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

Value cumulative(Op combiner, Value x, size_t axis, Prefix prefix) {
  return cumulativeByBlocks(combiner, x, axis, prefix, 0);
}

} // namespace nnc
