#include "frontend/layers/shape.h"

#include "frontend/layers/axes.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <cmath>

namespace nnc {
namespace {

/// The first of the last `count` axes of `x`, which are about to be resized.
size_t firstResizedAxis(Value x, size_t count) {
  if (count > x->rank())
    fail("{} does not have {} axes to resize", toString(x->shape), count);
  return x->rank() - count;
}

void checkScale(Value x, size_t axis, int64_t scale) {
  if (scale < 1)
    fail("cannot upsample axis {} of {} by {}", axis, toString(x->shape), scale);
}

Shape inserted(Shape shape, size_t axis, const Extent& extent) {
  shape.insert(shape.begin() + static_cast<int64_t>(axis), extent);
  return shape;
}

/// An element yields `scale` results, each a blend of it and one neighbour. Selecting that
/// neighbour, rather than giving the other a weight of zero, keeps an infinity there out.
Value interpolateAlong(Value x, size_t axis, int64_t scale) {
  const Value withEdges =
      concat({slice(x, axis, 0, 1), x, slice(x, axis, x->shape[axis] - 1, 1)}, axis);
  const auto neighbour = [&](int64_t step) {
    IndexMap map = joined(variables(axis + 1), variables(x->rank() - axis - 1, axis + 2));
    map[axis] = map[axis] + 1 + step;
    return view(withEdges, inserted(x->shape, axis + 1, 1), map);
  };
  const Value own = neighbour(0);
  const auto byPhase = [&](double (*ofOffset)(double)) {
    std::vector<double> values = newTable({scale});
    for (int64_t phase = 0; phase < scale; ++phase)
      values[phase] =
          ofOffset((static_cast<double>(phase) + 0.5) / static_cast<double>(scale) - 0.5);
    return constantAlong(own, axis + 1, std::move(values));
  };
  const Value isBefore = byPhase([](double offset) { return offset < 0 ? 1.0 : 0.0; });
  const Value share = byPhase([](double offset) { return std::abs(offset); });
  const Value rest = byPhase([](double offset) { return 1 - std::abs(offset); });
  const Value other = select(share, select(isBefore, neighbour(-1), neighbour(1)), 0);
  Shape shape = x->shape;
  shape[axis] = shape[axis] * scale;
  return reshape(own * rest + other * share, shape);
}

} // namespace

void checkTable(const Dims& shape) {
  if (elementCount(shape) > kMaxTableSize)
    fail("this layer needs a table of shape {}, which is past the limit of {} elements",
         toString(shape), kMaxTableSize);
}

std::vector<double> newTable(const Dims& shape) {
  checkTable(shape);
  return std::vector<double>(elementCount(shape));
}

Value flatten(Value x) {
  if (x->rank() == 0)
    fail("cannot flatten a scalar");
  return reshape(x, {x->shape[0], productOf(extentsFrom(x->shape, 1))});
}

Value pad(Value x, const std::vector<Padding>& padding, double fill) {
  Shape shape = x->shape;
  IndexMap map = variables(x->rank());
  size_t axis = firstResizedAxis(x, padding.size());
  for (const auto& [before, after] : padding) {
    const Extent padded = before + shape[axis] + after;
    if (isAlwaysAtMost(padded, 0))
      fail("cannot pad axis {} of {} by {} and {}", axis, toString(x->shape), toString(before),
           toString(after));
    if (before.isFixed())
      map[axis] = map[axis] - before.fixed();
    else
      x = slice(x, axis, 0 - before, padded, fill);
    shape[axis++] = padded;
  }
  return map == variables(x->rank()) && shape == x->shape ? x : view(x, shape, map, fill);
}

Value upsampleNearest(Value x, const Dims& scales) {
  const size_t first = firstResizedAxis(x, scales.size());
  Shape repeated;
  Shape merged;
  IndexMap map;
  for (size_t axis = 0; axis < x->rank(); ++axis) {
    const int64_t scale = axis < first ? 1 : scales[axis - first];
    checkScale(x, axis, scale);
    map.push_back(Affine::variable(repeated.size()));
    repeated.push_back(x->shape[axis]);
    if (scale > 1)
      repeated.emplace_back(scale);
    merged.push_back(x->shape[axis] * scale);
  }
  return merged == x->shape ? x : reshape(view(x, repeated, map), merged);
}

Value upsampleLinear(Value x, const Dims& scales) {
  size_t axis = firstResizedAxis(x, scales.size());
  for (const int64_t scale : scales) {
    checkScale(x, axis, scale);
    if (scale > 1)
      x = interpolateAlong(x, axis, scale);
    ++axis;
  }
  return x;
}

Value resample(Value x, size_t axis, int64_t extent, const std::function<Taps(int64_t)>& tapsOf) {
  // Run `k` has tap `k` of each result.
  std::vector<int64_t> indices;
  std::vector<double> weights;
  int64_t runs = 0;
  for (int64_t i = 0; i < extent; ++i) {
    int64_t run = 0;
    for (const auto& [index, weight] : tapsOf(i)) {
      if (weight == 0)
        continue;
      if (run == runs) {
        checkTable({++runs, extent});
        indices.resize(runs * extent, -1); // Outside `x`, where it reads as zero.
        weights.resize(runs * extent);
      }
      indices[run * extent + i] = index;
      weights[run++ * extent + i] = weight;
    }
  }
  return sumOfRuns(take(x, axis, indices) * constantAlong(x, axis, std::move(weights)), axis, runs);
}

Value perChannel(Value vector, Value x) {
  if (x->rank() < 2 || vector->rank() != 1 ||
      !requireEqual(*x->graph, vector->shape[0], x->shape[1]))
    fail("values of shape {} are not one for each channel of {}", toString(vector->shape),
         toString(x->shape));
  return reshape(vector, shapeAlong(x->rank(), 1, vector->shape[0]));
}

Value constantAlong(Value x, size_t axis, std::vector<double> values) {
  const Shape shape = shapeAlong(x->rank(), axis, std::ssize(values));
  return constant(*x->graph, shape, std::move(values), x->dtype);
}

} // namespace nnc
