#include "frontend/layers/pooling.h"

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
    if (const int64_t widest = std::max(axis.pad.before, axis.pad.after); widest >= axis.reach())
      fail("with a padding of {}, a window of {} would hold nothing else", widest, axis.reach());
  const IndexMap map =
      joined(variables(kFirstSpatialAxis), windowIndices(window, kFirstSpatialAxis, x->rank()));
  return reduce(combiner, x, map, joined({x->shape[0], x->shape[1]}, counts), kernelOf(window));
}

/// How many taps of the window at `position` read an index in `counted`.
int64_t tapsWithin(Interval counted, const WindowAxis& axis, int64_t position) {
  const int64_t start = axis.index(position, 0).constant();
  const int64_t first = std::max<int64_t>(ceilDiv(counted.low - start, axis.dilation), 0);
  const int64_t last = std::min(floorDiv(counted.high - start, axis.dilation), axis.kernel - 1);
  return std::max<int64_t>(last - first + 1, 0);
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

Axes spatialAxes(Value x) {
  Axes axes = allAxes(spaceOf(x->shape).size());
  for (size_t& axis : axes)
    axis += kFirstSpatialAxis;
  return axes;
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
    const Padding pad = countPadding ? axis.pad : Padding{};
    const Interval counted{-pad.before, x->shape[at].fixed() + pad.after - 1};
    const int64_t positions = y->shape[at].fixed();
    const auto terms = [&](int64_t position) { return tapsWithin(counted, axis, position); };
    if (terms(0) == axis.kernel && terms(positions - 1) == axis.kernel) {
      commonTerms *= static_cast<double>(axis.kernel);
      continue;
    }
    std::vector<double> shares = newTable({positions});
    for (int64_t position = 0; position < positions; ++position)
      shares[position] = 1 / static_cast<double>(terms(position));
    y = y * constantAlong(y, at, std::move(shares));
  }
  return commonTerms == 1 ? y : y * (1 / commonTerms);
}

Value adaptiveAveragePool(Value x, const Dims& size) {
  if (size.size() != spaceOf(x->shape).size() || std::ranges::min(size) < 1)
    fail("cannot pool {} to the size {}", toString(x->shape), toString(size));
  if (elementCount(size) == 1)
    return globalAveragePool(x);
  Window evenBins;
  for (const size_t axis : spatialAxes(x)) {
    const int64_t count = size[axis - kFirstSpatialAxis];
    if (x->shape[axis].fixed() % count != 0)
      x = binAverages(x, axis, count);
    evenBins.push_back(
        {.kernel = x->shape[axis].fixed() / count, .stride = x->shape[axis].fixed() / count});
  }
  return spaceOf(x->shape) == toShape(size) ? x : averagePool(x, evenBins);
}

Value globalAveragePool(Value x) {
  return meanAxes(x, spatialAxes(x));
}

Value globalMaxPool(Value x) {
  return reduceAxes(Op::Max, x, spatialAxes(x));
}

} // namespace nnc
