#include "graph/build.h"

#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

Value source(Graph& graph, Op op, std::string name, Shape shape, DType dtype) {
  return graph.add({.op = op, .dtype = dtype, .shape = std::move(shape), .name = std::move(name)});
}

Value withRank(Value x, size_t rank) {
  if (x->rank() == 0)
    return x;
  Shape shape = x->shape;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return reshape(x, shape);
}

Value addElementwise(Operation operation, const std::vector<Operand>& operands) {
  const auto firstTensor = std::ranges::find_if(
      operands, [](const Operand& operand) { return static_cast<bool>(operand.tensor()); });
  ensure(firstTensor != operands.end(), "an elementwise op has a tensor operand");
  const Value like = firstTensor->tensor();
  operation.dtype = like->dtype;
  for (const Operand& operand : operands)
    if (operand.tensor())
      operation.shape = broadcastShapes(operation.shape, operand.tensor()->shape);

  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands)
    values.push_back(operand.tensor() ? withRank(operand.tensor(), operation.rank())
                                      : scalarLike(like, operand.number()));
  return like->graph->add(std::move(operation), std::move(values));
}

} // namespace

Value input(Graph& graph, std::string name, Shape shape, DType dtype) {
  return source(graph, Op::Input, std::move(name), std::move(shape), dtype);
}

Value label(Graph& graph, std::string name, Shape shape, DType dtype) {
  return source(graph, Op::Label, std::move(name), std::move(shape), dtype);
}

Value param(Graph& graph, std::string name, Shape shape, Parameter parameter) {
  return graph.add({.op = Op::Param,
                    .shape = std::move(shape),
                    .name = std::move(name),
                    .parameter = std::move(parameter)});
}

Value constant(Graph& graph, Shape shape, std::vector<double> values, DType dtype) {
  return graph.add({.op = Op::Constant,
                    .dtype = dtype,
                    .shape = std::move(shape),
                    .values = std::make_shared<const std::vector<double>>(std::move(values))});
}

Value iota(Graph& graph, Shape shape, size_t axis, DType dtype) {
  return graph.add({.op = Op::Iota, .dtype = dtype, .shape = std::move(shape), .axis = axis});
}

Value batchSize(Graph& graph) {
  return graph.add({.op = Op::BatchSize});
}

Value scalarLike(Value like, double value) {
  return constant(*like->graph, {}, {value}, like->dtype);
}

Value elementwise(Op op, const std::vector<Operand>& operands) {
  return addElementwise({.op = op}, operands);
}

// clang-format off
Value operator-(Value x)              { return elementwise(Op::Neg, {x}); }
Value operator+(Operand a, Operand b) { return elementwise(Op::Add, {a, b}); }
Value operator-(Operand a, Operand b) { return elementwise(Op::Sub, {a, b}); }
Value operator*(Operand a, Operand b) { return elementwise(Op::Mul, {a, b}); }
Value operator/(Operand a, Operand b) { return elementwise(Op::Div, {a, b}); }
Value abs(Value x)                    { return elementwise(Op::Abs, {x}); }
Value sqrt(Value x)                   { return elementwise(Op::Sqrt, {x}); }
Value exp(Value x)                    { return elementwise(Op::Exp, {x}); }
Value expm1(Value x)                  { return elementwise(Op::Expm1, {x}); }
Value log(Value x)                    { return elementwise(Op::Log, {x}); }
Value log1p(Value x)                  { return elementwise(Op::Log1p, {x}); }
Value tanh(Value x)                   { return elementwise(Op::Tanh, {x}); }
Value sigmoid(Value x)                { return elementwise(Op::Sigmoid, {x}); }
Value erf(Value x)                    { return elementwise(Op::Erf, {x}); }
Value detach(Value x)                 { return elementwise(Op::Detach, {x}); }
Value maximum(Operand a, Operand b)   { return elementwise(Op::Max, {a, b}); }
Value minimum(Operand a, Operand b)   { return elementwise(Op::Min, {a, b}); }
Value less(Operand a, Operand b)      { return elementwise(Op::Less, {a, b}); }
Value equal(Operand a, Operand b)     { return elementwise(Op::Equal, {a, b}); }
// clang-format on

Value pow(Operand base, Operand exponent) {
  return elementwise(Op::Pow, {base, exponent});
}

Value select(Value condition, Operand ifTrue, Operand ifFalse) {
  return elementwise(Op::Select, {condition, ifTrue, ifFalse});
}

Value cast(Value x, DType dtype) {
  if (x->dtype == dtype)
    return x;
  return x->graph->add({.op = Op::Cast, .dtype = dtype, .shape = x->shape}, {x});
}

Value ifTraining(Value training, Value inference, std::string unlessFrozen) {
  return addElementwise({.op = Op::IfTraining, .name = std::move(unlessFrozen)},
                        {training, inference});
}

Value view(Value x, Shape shape, IndexMap map, double fill) {
  return x->graph->add({.op = Op::View,
                        .dtype = x->dtype,
                        .shape = std::move(shape),
                        .maps = {std::move(map)},
                        .fill = fill},
                       {x});
}

Value reshape(Value x, Shape shape) {
  if (x->shape == shape)
    return x;
  return x->graph->add({.op = Op::Reshape, .dtype = x->dtype, .shape = std::move(shape)}, {x});
}

Value concat(const std::vector<Value>& parts, size_t axis) {
  const Value first = parts.at(0);
  if (axis >= first->rank() || first->shape[axis] == kBatch)
    fail("cannot concatenate {} along axis {}", toString(first->shape), axis);
  if (parts.size() == 1)
    return first;
  Shape shape = first->shape;
  shape[axis] = 0;
  for (const Value part : parts)
    shape[axis] += axis < part->rank() ? part->shape[axis] : 0;
  return first->graph->add({.op = Op::Concat, .dtype = first->dtype, .shape = shape, .axis = axis},
                           parts);
}

Value gather(Value x, Value indices, size_t axis) {
  Shape shape = gatheredShape(x->shape, indices->shape, axis);
  return x->graph->add(
      {.op = Op::Gather, .dtype = x->dtype, .shape = std::move(shape), .axis = axis}, {x, indices});
}

Value scatterAdd(Value updates, Value indices, size_t axis, Shape shape) {
  return updates->graph->add(
      {.op = Op::ScatterAdd, .dtype = updates->dtype, .shape = std::move(shape), .axis = axis},
      {updates, indices});
}

Value reduce(Op combiner, Value x, IndexMap map, Shape shape, Shape reduction) {
  return x->graph->add({.op = Op::Reduce,
                        .dtype = x->dtype,
                        .shape = std::move(shape),
                        .maps = {std::move(map)},
                        .reduction = std::move(reduction),
                        .combiner = combiner},
                       {x});
}

Value contract(Value a, IndexMap mapA, Value b, IndexMap mapB, Shape shape, Shape reduction) {
  return a->graph->add({.op = Op::Contract,
                        .dtype = a->dtype,
                        .shape = std::move(shape),
                        .maps = {std::move(mapA), std::move(mapB)},
                        .reduction = std::move(reduction)},
                       {a, b});
}

Value copyOf(Value x) {
  return view(x, x->shape, variables(x->rank()));
}

Value stored(Value x, Storage storage, Layout layout) {
  Node node = *x;
  node.storage = storage;
  node.layout = std::move(layout);
  Graph& graph = *x->graph;
  const Origin current = std::exchange(graph.origin, x->origin);
  const Value result = graph.add(node, node.operands);
  graph.origin = current;
  return result;
}

Value sharingTies(Value x) {
  Operation shared = *x;
  shared.sharesTies = true;
  return x->graph->add(std::move(shared), x->operands);
}

Value permute(Value x, const Axes& order) {
  Shape shape;
  IndexMap map(x->rank());
  for (const size_t axis : order) {
    map.at(axis) = Affine::variable(shape.size());
    shape.push_back(x->shape[axis]);
  }
  return view(x, shape, map);
}

Value broadcastTo(Value x, const Shape& shape) {
  if (x->shape == shape)
    return x;
  if (broadcastShapes(x->shape, shape) != shape)
    fail("cannot broadcast {} to {}", toString(x->shape), toString(shape));
  IndexMap map = variables(x->rank(), shape.size() - x->rank());
  for (size_t axis = 0; axis < x->rank(); ++axis)
    if (x->shape[axis] == 1)
      map[axis] = 0;
  return view(x, shape, map);
}

Value slice(Value x, size_t axis, int64_t start, int64_t count, double fill) {
  if (start == 0 && count == x->shape.at(axis))
    return x;
  Shape shape = x->shape;
  shape.at(axis) = count;
  IndexMap map = variables(x->rank());
  map[axis] = map[axis] + start;
  return view(x, shape, map, fill);
}

Value take(Value x, size_t axis, const std::vector<int64_t>& indices) {
  Shape shape(x->rank(), 1);
  shape.at(axis) = std::ssize(indices);
  return gather(x, constant(*x->graph, shape, {indices.begin(), indices.end()}, DType::I32), axis);
}

Value sumOfRuns(Value x, size_t axis, int64_t count) {
  if (count == 1)
    return x;
  Shape shape = x->shape;
  shape.at(axis) /= count;
  IndexMap map = variables(x->rank());
  map[axis] = map[axis] + Affine::variable(x->rank()) * shape[axis];
  return reduce(Op::Add, x, map, shape, {count});
}

Value reduceAxes(Op combiner, Value x, const Axes& axes) {
  Shape shape = x->shape;
  Shape reduction;
  IndexMap map = variables(x->rank());
  for (const size_t axis : axes) {
    if (shape.at(axis) == 1)
      continue;
    map[axis] = Affine::variable(x->rank() + reduction.size());
    reduction.push_back(std::exchange(shape[axis], 1));
  }
  return reduction.empty() ? x : reduce(combiner, x, map, shape, reduction);
}

Value meanAxes(Value x, const Axes& axes) {
  const Value sum = reduceAxes(Op::Add, x, axes);
  const int64_t terms = elementCount(x->shape) / elementCount(sum->shape);
  const auto count = static_cast<double>(terms);
  if (isBatched(x->shape) && !isBatched(sum->shape))
    return sum / (cast(batchSize(*x->graph), x->dtype) * count);
  return sum * (1 / count);
}

} // namespace nnc
