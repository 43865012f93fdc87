#include "graph/tensor_type.h"

#include "support/arithmetic.h"
#include "support/error.h"

#include <algorithm>
#include <numeric>

namespace nnc {
namespace {

template <typename NumberOf>
Dims dimsOf(const Shape& shape, NumberOf numberOf) {
  Dims dims(shape.size());
  std::ranges::transform(shape, dims.begin(), numberOf);
  return dims;
}

} // namespace

bool isFixed(const Shape& shape) {
  return std::ranges::all_of(shape, &Extent::isFixed);
}

Dims fixed(const Shape& shape) {
  return dimsOf(shape, &Extent::fixed);
}

Dims dimsAt(const Shape& shape, const Sizes& values) {
  return dimsOf(shape, [&](const Extent& extent) { return extent.at(values); });
}

Dims dimsAtBounds(const Shape& shape, const Sizes& bounds) {
  return dimsOf(shape, [&](const Extent& extent) { return extent.range(bounds).high; });
}

Extent productOf(const Shape& shape) {
  Dims numbers;
  Extent varying = 1;
  for (const Extent& extent : shape) {
    if (extent.isFixed())
      numbers.push_back(extent.fixed());
    else
      varying = varying * extent;
  }
  return varying * elementCount(numbers);
}

int64_t elementCount(const Dims& dims) {
  int64_t count = 1;
  for (const int64_t extent : dims)
    if (__builtin_mul_overflow(count, extent, &count))
      fail("a tensor of shape {} is too large", toString(dims));
  return count;
}

Shape rowMajorStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Dims rowMajorStrides(const Dims& dims) {
  return fixed(rowMajorStrides(toShape(dims)));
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
  for (const Extent& extent : shape)
    text += (text.empty() ? "" : ", ") + toString(extent);
  return "[" + text + "]";
}

std::string toString(const Dims& dims) {
  return toString(toShape(dims));
}

} // namespace nnc
