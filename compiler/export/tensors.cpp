#include "export/tensors.h"

#include "export/protos.h"
#include "frontend/layers/axes.h"
#include "graph/access.h"
#include "graph/type_rules.h"

#include <algorithm>
#include <array>
#include <limits>

namespace nnc::exporting {
namespace {

Shape commonShape(const std::vector<Tensor>& inputs) {
  Shape shape;
  for (const Tensor input : inputs)
    shape = broadcastShapes(shape, input->shape);
  return shape;
}

Dims numbersOf(const Axes& axes) {
  return {axes.begin(), axes.end()};
}

} // namespace

DType workingType(DType dtype, Op op) {
  constexpr std::array kMindSigns = {Op::Abs, Op::Div, Op::Rem, Op::Pow,
                                     Op::Max, Op::Min, Op::Less};
  if (isHalf(dtype))
    return DType::F32;
  if (dtype == DType::U32 || (dtype == DType::U64 && std::ranges::count(kMindSigns, op) == 0))
    return DType::I64;
  return bytesOf(dtype) < bytesOf(DType::I32) ? DType::I32 : dtype;
}

Tensor cast(Tensor x, DType dtype) {
  if (x->type == "Cast" && x->inputs[0]->dtype == DType::Bool)
    x = x->inputs[0];
  if (x->dtype == dtype)
    return x;
  if (x->literal && x->rank() == 0)
    return x->network->scalar(dtype, castNumber((*x->literal)[0], x->dtype, dtype));
  return node("Cast", {x}, x->shape, {{"to", int64_t{typeNumber(dtype)}}}, dtype);
}

Tensor scalarLike(Tensor like, Number value) {
  return like->network->scalar(like->dtype, value);
}

Tensor pointwise(std::string type, std::vector<Tensor> inputs, std::vector<Attribute> attributes) {
  Shape shape = commonShape(inputs);
  return node(std::move(type), std::move(inputs), std::move(shape), std::move(attributes));
}

Tensor comparison(std::string type, Tensor a, Tensor b) {
  return node(std::move(type), {a, b}, commonShape({a, b}), {}, DType::Bool);
}

Tensor where(Tensor condition, Tensor ifTrue, Tensor ifFalse) {
  const DType type = workingType(ifTrue->dtype);
  const std::vector inputs{cast(condition, DType::Bool), cast(ifTrue, type), cast(ifFalse, type)};
  return cast(node("Where", inputs, commonShape(inputs), {}, type), ifTrue->dtype);
}

Tensor isIndex(Tensor x, const Extent& count) {
  return pointwise("And", {comparison("GreaterOrEqual", x, x->network->scalar(0)),
                           comparison("Less", x, x->network->scalar(count))});
}

Tensor reshape(Tensor x, const Shape& shape) {
  if (x->shape != shape && x->type == "Reshape")
    x = x->inputs[0];
  if (x->shape == shape)
    return x;
  if (x->literal)
    return x->network->constant(shape, x->literal);
  // 0 keeps an extent and -1 infers one, which mostly leaves a constant.
  Shape request = shape;
  for (size_t axis = 0; axis < std::min(x->rank(), shape.size()); ++axis)
    if (!shape[axis].isFixed() && shape[axis] == x->shape[axis])
      request[axis] = 0;
  if (const auto open = std::ranges::find(request, false, &Extent::isFixed); open != request.end())
    *open = -1;
  return node("Reshape", {x, x->network->vector(request)}, shape);
}

Tensor expand(Tensor x, const Shape& shape) {
  if (productOf(x->shape) == productOf(shape))
    return reshape(x, shape);
  Shape request = shape;
  for (size_t axis = 0; x->rank() == shape.size() && axis < shape.size(); ++axis)
    if (x->shape[axis] == shape[axis])
      request[axis] = 1;
  return node("Expand", {x, x->network->vector(request)}, shape);
}

Tensor transpose(Tensor x, const Axes& order) {
  if (std::ranges::is_sorted(order))
    return x;
  if (x->type == "Transpose") {
    const Dims inner = pick(std::get<Dims>(x->attributes[0].value), order);
    return transpose(x->inputs[0], {inner.begin(), inner.end()});
  }
  return node("Transpose", {x}, pick(x->shape, order), {{"perm", numbersOf(order)}});
}

Tensor slice(Tensor x, size_t axis, const Extent& start, const Extent& count, int64_t step) {
  const Extent& extent = x->shape[axis];
  if (start == 0 && count == extent && step == 1)
    return x;
  const Extent last = start + (count - 1) * step;
  // Going backwards, the end counts from the back, because -1 would not mean "before the first".
  Extent end = step > 0 ? last + 1 : last - 1 - extent;
  if (end == extent && !end.isFixed())
    end = std::numeric_limits<int64_t>::max();
  Shape shape = x->shape;
  shape[axis] = count;
  std::vector inputs{x};
  for (const Extent& setting : Shape{start, end, static_cast<int64_t>(axis), step})
    inputs.push_back(x->network->vector({setting}));
  return node("Slice", inputs, shape);
}

Tensor pad(Tensor x, const std::vector<Padding>& padding, Number fill) {
  Shape shape = x->shape;
  Shape amounts(2 * x->rank());
  for (size_t axis = 0; axis < x->rank(); ++axis) {
    amounts[axis] = padding[axis].before;
    amounts[x->rank() + axis] = padding[axis].after;
    shape[axis] = shape[axis] + padding[axis].before + padding[axis].after;
  }
  if (shape == x->shape)
    return x;
  const Tensor wide = cast(x, workingType(x->dtype));
  const Tensor value = cast(scalarLike(x, fill), wide->dtype);
  return cast(node("Pad", {wide, x->network->vector(amounts), value}, shape), x->dtype);
}

Tensor concat(const std::vector<Tensor>& parts, size_t axis) {
  Shape shape = parts.front()->shape;
  for (const Tensor part : std::span(parts).subspan(1))
    shape[axis] = shape[axis] + part->shape[axis];
  return node("Concat", parts, shape, {{"axis", static_cast<int64_t>(axis)}});
}

Tensor take(Tensor x, size_t axis, Tensor indices) {
  const Shape shape = joined(joined(extentsBetween(x->shape, 0, axis), indices->shape),
                             extentsFrom(x->shape, axis + 1));
  return node("Gather", {x, indices}, shape, {{"axis", static_cast<int64_t>(axis)}});
}

Tensor range(Network& network, const Extent& count) {
  return node("Range", {network.scalar(0), network.scalar(count), network.scalar(1)}, {count});
}

std::string reductionBy(Op combiner) {
  static const std::map<Op, std::string> kOperators = {{Op::Add, "ReduceSum"},
                                                       {Op::Mul, "ReduceProd"},
                                                       {Op::Max, "ReduceMax"},
                                                       {Op::Min, "ReduceMin"}};
  return kOperators.at(combiner);
}

Tensor reduceAxes(const std::string& type, Tensor x, const Axes& axes) {
  if (axes.empty())
    return x;
  Shape shape = x->shape;
  for (const size_t axis : axes)
    shape[axis] = 1;
  return node(type, {x}, shape, {{"axes", numbersOf(axes)}});
}

} // namespace nnc::exporting
