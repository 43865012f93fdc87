#include "graph/tensor_type.h"

#include "support/arithmetic.h"
#include "support/error.h"

#include <algorithm>
#include <numeric>

namespace nnc {

Shape withBatch(Shape shape, int64_t batch) {
  std::ranges::replace(shape, kBatch, batch);
  return shape;
}

int64_t elementCount(const Shape& shape, int64_t batch) {
  int64_t count = 1;
  for (const int64_t extent : shape)
    if (__builtin_mul_overflow(count, extent == kBatch ? batch : extent, &count))
      fail("a tensor of shape {} is too large", toString(shape));
  return count;
}

Shape rowMajorStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = checkedMul(strides[axis], shape[axis]);
  return strides;
}

Axes allAxes(size_t rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), size_t{0});
  return axes;
}

Axes movedLast(Axes order, const Axes& last) {
  for (const size_t axis : last) {
    std::erase(order, axis);
    order.push_back(axis);
  }
  return order;
}

std::string toString(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + (extent == kBatch ? "batch" : std::to_string(extent));
  return "[" + text + "]";
}

} // namespace nnc
