#include "frontend/layers/pooling.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/reduction.h"
#include "frontend/layers/shape.h"
#include "graph/access.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

Value pool(Op combiner, Value x, const Window& window, Rounding rounding) {
  const Shape counts = windowCounts(x->shape, window, rounding);
  for (const WindowAxis& axis : window)
    if (const Extent widest = maxOf(axis.pad.before, axis.pad.after);
        isAlwaysAtMost(axis.reach(), widest))
      fail("with a padding of {}, a window of {} would hold nothing else", toString(widest),
           axis.reach());
  const auto [input, sliding] = withFixedPadding(x, window, neutralOf(combiner, x->dtype));
  const IndexMap map =
      joined(variables(kFirstSpatialAxis), windowIndices(sliding, kFirstSpatialAxis, x->rank()));
  return reduce(combiner, input, map, joined({x->shape[0], x->shape[1]}, counts), kernelOf(window));
}

/// How many taps of the window at `position` read an index in `counted`.
int64_t tapsWithin(Interval counted, const WindowAxis& axis, int64_t position) {
  const int64_t start = axis.index(position, 0).constant();
  const int64_t first = std::max<int64_t>(ceilDiv(counted.low - start, axis.dilation), 0);
  const int64_t last = std::min(floorDiv(counted.high - start, axis.dilation), axis.kernel - 1);
  return std::max<int64_t>(last - first + 1, 0);
}

/// For each window along axis `at` of `y`, one over the number of its taps that read the input's
/// `extent` elements or the padding `counted`. Null if all taps of all windows do.
Value sharesOfTaps(Value y, size_t at, const WindowAxis& axis, const Extent& extent,
                   const Padding& counted) {
  const Extent first = 0 - counted.before;
  const Extent end = extent + counted.after;
  const Extent lastEnd = (y->shape[at] - 1) * axis.stride + axis.reach() - axis.pad.before;
  if (isAlwaysAtMost(axis.pad.before, counted.before) && isAlwaysAtMost(lastEnd, end))
    return {};
  if (extent.isFixed()) {
    std::vector<double> shares = newTable({y->shape[at].fixed()});
    for (int64_t position = 0; position < std::ssize(shares); ++position)
      shares[position] =
          1 / static_cast<double>(tapsWithin({first.fixed(), end.fixed() - 1}, axis, position));
    return constantAlong(y, at, std::move(shares));
  }
  const Value position = withNewAxes(positionsAlong(y, at), y->rank());
  const Value index =
      position * static_cast<double>(axis.stride) - sizeLike(position, axis.pad.before) +
      iota(*y->graph, {axis.kernel}, 0, DType::I32) * static_cast<double>(axis.dilation);
  const Value counts = less(sizeLike(index, first - 1), index) * less(index, sizeLike(index, end));
  return 1 / withoutAxes(sumAxes(cast(counts, y->dtype), {y->rank()}), {y->rank()});
}

/// For an extent that varies, so that each bin picks its elements by a mask.
Value maskedBinAverages(Value x, size_t axis, int64_t count) {
  const Value terms = withNewAxes(x, axis);
  const Value index = positionsAlong(terms, axis + 1, DType::I64);
  const Value bin = iota(*x->graph, shapeAlong(terms->rank(), axis, count), axis, DType::I64);
  const Value extent = sizeLike(bin, x->shape[axis]);
  const auto bins = static_cast<double>(count);
  const Value isInBin = cast(
      less(bin * extent, (index + 1) * bins) * less(index * bins, (bin + 1) * extent), x->dtype);
  const Value means = sumAxes(select(isInBin, terms, 0), {axis + 1}) / sumAxes(isInBin, {axis + 1});
  return withoutAxes(means, {axis + 1});
}

/// The means of `count` bins, which overlap where they do not divide the axis evenly.
Value binAverages(Value x, size_t axis, int64_t count) {
  const int64_t extent = x->shape[axis].fixed();
  checkTable({ceilDiv(extent, count), count});
  return resample(x, axis, count, [&](int64_t bin) {
    const int64_t start = bin * extent / count;
    const int64_t end = ceilDiv((bin + 1) * extent, count);
    Taps taps;
    for (int64_t index = start; index < end; ++index)
      taps[index] = 1 / static_cast<double>(end - start);
    return taps;
  });
}

/// `sum` adds up the elements that each result is the norm of.
template <typename Sum>
Value normBy(Value x, double power, const Sum& sum) {
  if (power <= 0)
    fail("a norm needs a positive power, not {}", power);
  if (power == 1)
    return sum(abs(x));
  return power == 2 ? sqrt(sum(x * x)) : pow(sum(pow(abs(x), power)), 1 / power);
}

Axes spatialAxes(Value x) {
  return axesBetween(kFirstSpatialAxis, kFirstSpatialAxis + spaceOf(x->shape).size());
}

} // namespace

Value maxPool(Value x, const Window& window, Rounding rounding) {
  return pool(Op::Max, x, window, rounding);
}

Value averagePool(Value x, const Window& window, Rounding rounding, bool countPadding) {
  Value y = pool(Op::Add, x, window, rounding);
  // The number of terms is a product over the axes, and varies only along those that clip windows.
  double commonTerms = 1;
  for (const size_t at : spatialAxes(x)) {
    const WindowAxis& axis = window[at - kFirstSpatialAxis];
    const Padding counted = countPadding ? axis.pad : Padding{};
    const bool mayClip = rounding == Rounding::Up || counted != axis.pad;
    if (const Value shares = mayClip ? sharesOfTaps(y, at, axis, x->shape[at], counted) : Value())
      y = y * shares;
    else
      commonTerms *= static_cast<double>(axis.kernel);
  }
  return commonTerms == 1 ? y : y * (1 / commonTerms);
}

Value normPool(Value x, const Window& window, Rounding rounding, double power) {
  return normBy(x, power, [&](Value terms) { return pool(Op::Add, terms, window, rounding); });
}

Value adaptiveAveragePool(Value x, const Dims& size) {
  if (size.size() != spaceOf(x->shape).size() || std::ranges::min(size) < 1)
    fail("cannot pool {} to the size {}", toString(x->shape), toString(size));
  if (elementCount(size) == 1)
    return globalAveragePool(x);
  Window evenBins;
  for (const size_t axis : spatialAxes(x)) {
    const int64_t count = size[axis - kFirstSpatialAxis];
    if (!x->shape[axis].isFixed())
      x = maskedBinAverages(x, axis, count);
    else if (x->shape[axis].fixed() % count != 0)
      x = binAverages(x, axis, count);
    const int64_t width = x->shape[axis].fixed() / count;
    evenBins.push_back({.kernel = width, .stride = width});
  }
  return spaceOf(x->shape) == toShape(size) ? x : averagePool(x, evenBins);
}

Value globalAveragePool(Value x) {
  return meanAxes(x, spatialAxes(x));
}

Value globalNormPool(Value x, double power) {
  return normBy(x, power, [](Value terms) { return sumAxes(terms, spatialAxes(terms)); });
}

Value globalMaxPool(Value x) {
  return reduceAxes(Op::Max, x, spatialAxes(x));
}

} // namespace nnc
