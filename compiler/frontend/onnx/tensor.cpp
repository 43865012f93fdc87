#include "frontend/onnx/tensor.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>

namespace nnc::onnx {
namespace {

/// Past this many pieces, `taken` reads through a table of indices, which is less code.
constexpr size_t kMaxPieces = 16;

Shape valueShape(const Form& dims) {
  Shape shape = toShape(dims.shape);
  if (shape.empty() || shape[0] != 1 || (dims.batch && dims.batch->axis != 0))
    return joined({kBatch}, shape);
  shape[0] = kBatch;
  return shape;
}

/// The value of `x` as [batch, one sample], with axes of extent 1 in front to give a sample `rank`.
Value withOwnBatchAxis(const Tensor& x, size_t rank) {
  return reshape(x.value, joined(joined({kBatch}, Shape(rank - x.rank(), 1)), toShape(x.shape)));
}

int64_t elementsAfter(const Dims& shape, size_t axis) {
  return rowMajorStrides(shape)[axis];
}

Value stridedView(Value x, size_t axis, int64_t start, int64_t count, int64_t step) {
  if (step == 1 || count == 1)
    return slice(x, axis, start, count);
  Shape shape = x->shape;
  shape[axis] = count;
  IndexMap map = variables(x->rank());
  map[axis] = map[axis] * step + start;
  return view(x, shape, map);
}

/// Indices at equal distances.
struct Run {
  int64_t start;
  int64_t count = 1;
  int64_t step = 1;
};

std::vector<Run> runsOf(const std::vector<int64_t>& indices) {
  std::vector<Run> runs;
  for (const int64_t index : indices) {
    if (!runs.empty() && runs.back().count == 1)
      runs.back().step = index - runs.back().start;
    if (!runs.empty() && index == runs.back().start + runs.back().count * runs.back().step)
      ++runs.back().count;
    else
      runs.push_back({index});
  }
  return runs;
}

} // namespace

Form Form::of(const Numbers& extents) {
  checkRank(extents.size());
  Form dims;
  for (const Number extent : extents) {
    if (extent.value < 0)
      fail("an axis cannot have the size {}", extent.value);
    if (extent.perSample && dims.batch)
      failMixingSamples();
    if (extent.perSample)
      dims.batch = {dims.rank(), wholeNumber(extent.value)};
    dims.shape.push_back(wholeNumber(extent.value));
  }
  return dims;
}

Numbers Form::extents() const {
  Numbers extents;
  for (size_t axis = 0; axis < rank(); ++axis)
    extents.push_back({static_cast<double>(shape[axis]), batch && batch->axis == axis});
  return extents;
}

Tensor::Tensor(Value samples, Form dims, DType type)
    : Form(std::move(dims)),
      value(reshape(samples, isBatched(samples->shape) ? valueShape(*this) : toShape(shape))),
      type(type) {}

size_t Tensor::valueAxis(size_t axis) const {
  const size_t result = axis + value->rank() - rank();
  if (value->shape.at(result) == kBatch || (batch && batch->axis == axis))
    failMixingSamples();
  return result;
}

Value Tensor::samplesFirst() const {
  if (!isPlain())
    fail("the batch must be the first axis here, on its own; fix its size with --shape");
  return value;
}

Tensor Tensor::with(Value result) const {
  Dims sample = dimsAt(result->shape, {});
  if (!isPlain())
    sample.erase(sample.begin());
  return {result, {sample, batch}, type};
}

void failMixingSamples() {
  fail("this mixes samples along the symbolic batch axis; fix its size with --shape");
}

int64_t wholeNumber(double number) {
  if (number != std::trunc(number) || std::abs(number) > static_cast<double>(kMaxElements))
    fail("expected a whole number of at most {}, but found {}", kMaxElements, number);
  return static_cast<int64_t>(number);
}

Tensor reshaped(const Tensor& x, const Numbers& extents) {
  Form dims = Form::of(extents);
  if (x.batch.has_value() != dims.batch.has_value())
    failMixingSamples();
  if (elementCount(x.shape) != elementCount(dims.shape))
    fail("cannot reshape {} to {}", toString(x.shape), toString(dims.shape));
  if (x.batch) {
    // The distance from one sample to the next must fall within the new axis.
    const int64_t stride = x.batch->inner * elementsAfter(x.shape, x.batch->axis);
    const int64_t after = elementsAfter(dims.shape, dims.batch->axis);
    if (stride % after != 0 || dims.shape[dims.batch->axis] % (stride / after) != 0)
      failMixingSamples();
    dims.batch->inner = stride / after;
  }
  return {x.value, dims, x.type};
}

Tensor transposed(const Tensor& x, const Axes& order) {
  if (!std::ranges::is_permutation(order, allAxes(x.rank())))
    fail("the order of axes must name each of the {} axes once", x.rank());
  if (std::ranges::is_sorted(order))
    return x;
  Form dims{.batch = x.batch};
  Axes orderAfterBatch{0};
  for (const size_t axis : order) {
    if (x.batch && x.batch->axis == axis)
      dims.batch->axis = dims.rank();
    dims.shape.push_back(x.shape[axis]);
    orderAfterBatch.push_back(axis + 1);
  }
  if (!isBatched(x.value->shape) || (x.isPlain() && order[0] == 0))
    return {permute(x.value, order), dims, x.type};
  return {permute(withOwnBatchAxis(x, x.rank()), orderAfterBatch), dims, x.type};
}

Tensor squeezed(const Tensor& x, const Axes& axes) {
  const Numbers all = x.extents();
  Numbers kept;
  for (size_t axis = 0; axis < x.rank(); ++axis)
    if (std::ranges::count(axes, axis) == 0)
      kept.push_back(all[axis]);
  return reshaped(x, kept);
}

Tensor strided(const Tensor& x, size_t axis, int64_t start, int64_t count, int64_t step) {
  if (count > 0)
    return x.with(stridedView(x.value, x.valueAxis(axis), start, count, step));
  Tensor empty;
  empty.shape = x.shape;
  empty.shape[axis] = 0;
  empty.batch = x.batch;
  empty.type = x.type;
  empty.numbers = std::make_shared<const Numbers>();
  return empty;
}

Tensor taken(const Tensor& x, size_t axis, const std::vector<int64_t>& indices) {
  if (indices.empty())
    return strided(x, axis, 0, 0);
  const size_t along = x.valueAxis(axis);
  const std::vector<Run> runs = runsOf(indices);
  if (runs.size() > kMaxPieces)
    return x.with(take(x.value, along, indices));
  std::vector<Value> pieces;
  pieces.reserve(runs.size());
  for (const Run& run : runs)
    pieces.push_back(stridedView(x.value, along, run.start, run.count, run.step));
  return x.with(concat(pieces, along));
}

Tensor expanded(const Tensor& x, const Form& dims) {
  const Form result = broadcastDims({x, dims});
  if (!result.batch && !isBatched(x.value->shape))
    return {broadcastTo(x.value, toShape(result.shape)), result, x.type};
  const Value source = isBatched(x.value->shape) ? withOwnBatchAxis(x, result.rank()) : x.value;
  return {broadcastTo(source, joined({kBatch}, toShape(result.shape))), result, x.type};
}

Form broadcastDims(const std::vector<Form>& operands) {
  Form result;
  for (const Form& operand : operands)
    result.shape = fixed(broadcastShapes(toShape(result.shape), toShape(operand.shape)));
  for (const Form& operand : operands) {
    if (!operand.batch)
      continue;
    const BatchPlace place{operand.batch->axis + result.rank() - operand.rank(),
                           operand.batch->inner};
    if (result.batch.value_or(place) != place ||
        operand.shape[operand.batch->axis] != result.shape[place.axis])
      failMixingSamples();
    result.batch = place;
  }
  for (const Form& operand : operands) {
    const size_t missing = result.rank() - operand.rank();
    if (result.batch && !operand.batch && result.batch->axis >= missing &&
        operand.shape[result.batch->axis - missing] != 1)
      failMixingSamples();
  }
  return result;
}

std::vector<Value> aligned(const std::vector<Tensor>& operands) {
  const size_t rank = std::ranges::max(operands, {}, &Tensor::rank).rank();
  const bool lineUp = std::ranges::all_of(operands, [&](const Tensor& x) {
    return isBatched(x.value->shape) ? x.isPlain() && x.rank() == rank
                                     : x.rank() < rank || rank == 0 || x.shape[0] == 1;
  });
  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Tensor& x : operands)
    values.push_back(lineUp || !isBatched(x.value->shape) ? x.value : withOwnBatchAxis(x, rank));
  return values;
}

Tensor combined(const std::vector<Tensor>& operands,
                const std::function<Value(const std::vector<Value>&)>& function) {
  const Form dims = broadcastDims({operands.begin(), operands.end()});
  return {function(aligned(operands)), dims, operands[0].type};
}

} // namespace nnc::onnx
