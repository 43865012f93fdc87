#include "frontend/layers/axes.h"

#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>
#include <numeric>

namespace nnc {

Shape extentsBetween(const Shape& shape, size_t first, size_t last) {
  return pick(shape, axesBetween(first, last));
}

Shape extentsFrom(const Shape& shape, size_t first) {
  return extentsBetween(shape, first, shape.size());
}

Axes axesBetween(size_t first, size_t last) {
  Axes axes(last - std::min(first, last));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape shapeAlong(size_t rank, size_t axis, const Extent& extent) {
  Shape shape(rank, 1);
  shape.at(axis) = extent;
  return shape;
}

Value regrouped(Value x, size_t first, size_t last, const Shape& extents) {
  return reshape(
      x, joined(joined(extentsBetween(x->shape, 0, first), extents), extentsFrom(x->shape, last)));
}

Value withNewAxes(Value x, size_t axis, size_t count) {
  return regrouped(x, axis, axis, Shape(count, 1));
}

Value withoutAxes(Value x, const Axes& axes) {
  Axes kept = allAxes(x->rank());
  std::erase_if(kept, [&](size_t axis) { return std::ranges::count(axes, axis) > 0; });
  return reshape(x, pick(x->shape, kept));
}

Value swapAxes(Value x, size_t first, size_t second) {
  Axes order = allAxes(x->rank());
  std::swap(order.at(first), order.at(second));
  return first == second ? x : permute(x, order);
}

Value resizedTo(Value x, const Shape& shape, double fill) {
  return x->shape == shape ? x : view(x, shape, variables(x->rank()), fill);
}

Value positionsAlong(Value x, size_t axis, DType dtype) {
  return iota(*x->graph, shapeAlong(x->rank(), axis, x->shape[axis]), axis, dtype);
}

Value sizeLike(Value like, const Extent& extent) {
  return sizeValue(*like->graph, extent, like->dtype);
}

} // namespace nnc
