#pragma once

#include "graph/graph.h"
#include "graph/literal.h"

/// ONNX tensors in terms of graph values.
namespace nnc::onnx {

using Integers = std::vector<int64_t>;
/// Whole numbers that may depend on the sizes of a call, such as the operand of a Reshape.
using Extents = std::vector<Extent>;

/// A tensor as the model sees it. Unlike a value, it may have no elements.
struct Tensor {
  Tensor(Shape shape, DType type) : shape(std::move(shape)), type(type) {}
  explicit Tensor(Value value);

  Shape shape;
  DType type;
  /// Null if there are no elements. The 16-bit floats are held and computed as F32.
  Value value;
};

/// Whether an axis has the extent 0.
bool isEmpty(const Shape& shape);

/// Throws UserError unless a tensor can have these extents, of which some may be 0.
Shape checkedShape(Extents extents);

/// Throws UserError unless `number` is whole and of a size that an axis could have.
int64_t wholeNumber(Number number);
Integers wholeNumbers(const Elements& numbers);
/// Likewise, but it takes any I64, as a Slice's end may be.
Extent extentOf(Number number);

/// Counts from the end if `axis` is negative.
size_t axisIn(size_t rank, int64_t axis);
/// Refuses an axis that is named twice.
Axes axesIn(size_t rank, const Integers& axes);

/// Integers become F64, for a formula with fractions.
Value asFloat(Value x);

/// The elements at `indices` along `axis`, as views where they follow a pattern.
Value taken(Value x, size_t axis, const Integers& indices);

} // namespace nnc::onnx
