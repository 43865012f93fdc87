#pragma once

#include "frontend/onnx/model.h"
#include "graph/graph.h"

#include <functional>

/// ONNX tensors in terms of graph values.
///
/// A graph value has the batch as its first axis and nowhere else, but exporters move that axis and
/// merge it with others. So a tensor is described by its shape for a single sample and by where the
/// model has the batch in it, and its value simply holds one sample after another:
///
///     in the model          one sample     value
///     [batch, 3, 8]         [1, 3, 8]      [batch, 3, 8]
///     [50, batch, 64]       [50, 1, 64]    [batch, 50, 1, 64]
///     [batch*4, 50, 16]     [4, 50, 16]    [batch, 4, 50, 16]
///
/// Whatever would mix samples is refused. A model with a fixed batch of 1 cannot mix any, so there
/// the place of the batch is not followed.
namespace nnc::onnx {

/// Where the model has its symbolic batch: `axis` merges [outer, batch, inner].
struct BatchPlace {
  size_t axis = 0;
  int64_t inner = 1;

  bool operator==(const BatchPlace&) const = default;
};

/// An element that is known while compiling.
struct Number {
  double value = 0;
  /// It is `value` times the batch size.
  bool perSample = false;

  bool operator==(const Number&) const = default;
};
using Numbers = std::vector<Number>;

/// A shape as the model sees it.
struct Form {
  /// With a batch of one.
  Dims shape;
  std::optional<BatchPlace> batch;

  /// One entry for each axis. An entry that counts samples has them outermost.
  static Form of(const Numbers& extents);
  Numbers extents() const;
  size_t rank() const { return shape.size(); }
};

struct Tensor : Form {
  Tensor() = default;
  /// `samples` may have any shape with the elements in the right order.
  Tensor(Value samples, Form dims, DType type = DType::F32);
  /// Of a value that has no batch axis.
  explicit Tensor(Value value) : Tensor(value, {fixed(value->shape)}) {}

  /// Null if there are no elements.
  Value value;
  /// `value` is F32 whatever this is; nearly all of another type is folded before the graph runs.
  DType type = DType::F32;
  /// Null unless the elements are known.
  std::shared_ptr<const Numbers> numbers;
  /// One of `numbers` is a multiple of the batch size.
  bool countsSamples = false;
  /// It is computed from each sample's position in the batch, and good only as Gather's indices.
  bool isPosition = false;

  /// The axis of `value` for an operator that works along `axis`. Refuses the batch's.
  size_t valueAxis(size_t axis) const;
  /// `value`, for a layer that takes [N, C, ...].
  Value samplesFirst() const;
  /// Whether `value` has the model's axes and no other.
  bool isPlain() const { return value->rank() == rank(); }
  /// The tensor for a value that was computed from `value`, axis for axis.
  Tensor with(Value result) const;
};

[[noreturn]] void failMixingSamples();

/// Throws UserError unless `number` is whole and of a size that an axis could have.
int64_t wholeNumber(double number);

Tensor reshaped(const Tensor& x, const Numbers& extents);
Tensor transposed(const Tensor& x, const Axes& order);
/// Drops axes of extent 1.
Tensor squeezed(const Tensor& x, const Axes& axes);
/// `count` elements along `axis`, every `step` from `start`.
Tensor strided(const Tensor& x, size_t axis, int64_t start, int64_t count, int64_t step = 1);
/// The elements at `indices` along `axis`.
Tensor taken(const Tensor& x, size_t axis, const std::vector<int64_t>& indices);
Tensor expanded(const Tensor& x, const Form& dims);

/// The dims that `operands` broadcast to.
Form broadcastDims(const std::vector<Form>& operands);
/// The values of `operands`, in shapes that broadcast as the tensors do.
std::vector<Value> aligned(const std::vector<Tensor>& operands);
/// Applies an elementwise function to tensors that broadcast. The type is the first operand's.
Tensor combined(const std::vector<Tensor>& operands,
                const std::function<Value(const std::vector<Value>&)>& function);

} // namespace nnc::onnx
