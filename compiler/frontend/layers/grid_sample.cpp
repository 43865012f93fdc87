#include "frontend/layers/grid_sample.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/math.h"
#include "frontend/layers/window.h"
#include "graph/access.h"
#include "support/error.h"

#include <span>

namespace nnc {
namespace {

using Interpolation = GridSampling::Interpolation;
using Outside = GridSampling::Outside;

/// The number of terms grows with this power.
constexpr size_t kMaxSpatialAxes = 3;

struct Tap {
  /// Negative where the tap reads zero.
  Value index;
  /// Null for 1.
  Value weight;
};

struct SampledAxis {
  Extent extent;
  std::vector<Tap> taps;
};

/// Keys' cubic convolution kernel with a = -3/4, for distances up to 1, and for 1 more than
/// `excess`.
constexpr double kCubicSlope = -0.75;

Value innerCubic(Value distance) {
  return (distance * (kCubicSlope + 2) - (kCubicSlope + 3)) * distance * distance + 1;
}

Value outerCubic(Value excess) {
  return excess * (1 - excess) * (1 - excess) * kCubicSlope;
}

/// The index that holds what the input has at `index`, which may lie outside it.
Value indexInside(Value index, const Extent& extent, const GridSampling& sampling) {
  const Value last = sizeLike(index, extent - 1);
  if (sampling.outside == Outside::Zeros)
    return select(less(last, index), -1, index);
  if (sampling.outside == Outside::Border)
    return minimum(maximum(index, 0), last);
  const Value mirror = sampling.alignCorners ? last * 2 : last * 2 + 1;
  const Value phase = floorMod(index, sampling.alignCorners ? maximum(mirror, 1) : mirror + 1);
  return minimum(phase, mirror - phase);
}

std::vector<Tap> tapsAt(Value coordinate, const Extent& extent, const GridSampling& sampling) {
  const Value size = sizeLike(coordinate, extent);
  Value position = sampling.alignCorners ? (coordinate + 1) * 0.5 * (size - 1)
                                         : ((coordinate + 1) * size - 1) * 0.5;
  if (sampling.outside != Outside::Reflection) // Further out nothing changes, and infinity is safe.
    position = minimum(maximum(position, -3), size + 2);
  const bool isNearest = sampling.interpolation == Interpolation::Nearest;
  const Value whole = isNearest ? round(position) : floor(position);
  const auto at = [&, first = cast(whole, DType::I32)](double offset) {
    return indexInside(first + offset, extent, sampling);
  };
  if (isNearest)
    return {{at(0), {}}};
  const Value past = position - whole;
  const Value before = 1 - past;
  if (sampling.interpolation == Interpolation::Linear)
    return {{at(0), before}, {at(1), past}};
  return {{at(-1), outerCubic(past)},
          {at(0), innerCubic(past)},
          {at(1), innerCubic(before)},
          {at(2), outerCubic(before)}};
}

/// Interpolates along `axes`, in the part of `table` that the index `outer` of the earlier ones
/// names. The last axis of `table` merges them all.
Value interpolate(Value table, Value outer, std::span<const SampledAxis> axes) {
  if (axes.empty())
    return gather(table, outer, table->rank() - 1);
  Value sum;
  for (const auto& [index, weight] : axes.front().taps) {
    const Value inner =
        outer ? select(less(index, 0), -1, outer * sizeLike(outer, axes.front().extent) + index)
              : index;
    const Value element = interpolate(table, inner, axes.subspan(1));
    const Value term = weight ? element * weight : element;
    sum = sum ? sum + term : term;
  }
  return sum;
}

} // namespace

Value gridSample(Value x, Value grid, const GridSampling& sampling) {
  const Shape space = spaceOf(x->shape);
  if (space.size() > kMaxSpatialAxes || grid->rank() != x->rank() ||
      grid->shape.back() != std::ssize(space))
    fail("a grid of shape {} does not hold points of {}, in up to {} dimensions",
         toString(grid->shape), toString(x->shape), kMaxSpatialAxes);
  const size_t last = grid->rank() - 1;
  std::vector<SampledAxis> axes;
  for (const Extent& extent : space) {
    const Value coordinate = slice(grid, last, std::ssize(space) - 1 - std::ssize(axes), 1);
    axes.push_back(
        {extent, tapsAt(withNewAxes(withoutAxes(coordinate, {last}), 1), extent, sampling)});
  }
  const Shape merged = shapeAlong(space.size(), space.size() - 1, productOf(space));
  return interpolate(regrouped(x, kFirstSpatialAxis, x->rank(), merged), {}, axes);
}

Value affineGrid(Value matrices, const Shape& space, bool alignCorners) {
  const int64_t count = std::ssize(space);
  if (matrices->rank() != 3 || extentsFrom(matrices->shape, 1) != Shape{count, count + 1})
    fail("a grid of {} needs matrices of shape [N, {}, {}], but they are {}", toString(space),
         count, count + 1, toString(matrices->shape));
  const auto column = [&](int64_t index) {
    return withNewAxes(withoutAxes(slice(matrices, 2, index, 1), {2}), 1, space.size());
  };
  Value grid = column(count);
  for (size_t axis = 1; axis <= space.size(); ++axis) {
    const Extent& extent = space[axis - 1];
    const Value index =
        iota(*grid->graph, shapeAlong(grid->rank(), axis, extent), axis, grid->dtype);
    const Value size = sizeLike(index, extent);
    const Value coordinate = (index * 2 + 1 - size) / (alignCorners ? maximum(size - 1, 1) : size);
    grid = grid + column(count - static_cast<int64_t>(axis)) * coordinate;
  }
  return grid;
}

} // namespace nnc
