#include "graph/build.h"

#include "graph/access.h"
#include "graph/sizes.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

Value source(Graph& graph, Op op, std::string name, Shape shape, DType dtype) {
  return graph.add({.op = op, .dtype = dtype, .shape = std::move(shape), .name = std::move(name)});
}

/// An F32 keeps all digits, for the interpreter, which computes it in float64.
Value constantOf(Graph& graph, Shape shape, const Elements& numbers, DType dtype) {
  auto values = std::make_shared<const Literal>(dtype == DType::F32 ? DType::F64 : dtype, numbers);
  return graph.add(
      {.op = Op::Constant, .dtype = dtype, .shape = std::move(shape), .values = std::move(values)});
}

Value withRank(Value x, size_t rank) {
  if (x->rank() == 0)
    return x;
  Shape shape = x->shape;
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return reshape(x, shape);
}

/// `x` with the extents of `shape`, except where it has 1 or along the axis `kept`.
Value conformedTo(const Shape& shape, Value x, std::optional<size_t> kept = {}) {
  Shape own = x->shape;
  for (size_t axis = 0; axis < own.size(); ++axis)
    if (own[axis] != 1 && axis != kept)
      own[axis] = shape[axis];
  return conformed(x, own);
}

/// `start`, `start + step`, ... along one of `rank` axes.
Value positions(Graph& graph, size_t rank, size_t axis, const Extent& start, const Extent& count,
                int64_t step = 1) {
  Shape shape(rank, 1);
  shape[axis] = count;
  return iota(graph, shape, axis, DType::I32) * static_cast<double>(step) +
         sizeValue(graph, start, DType::I32);
}

/// `ifBelow` where the index is below `end`, else `otherwise`.
Value selectBelow(Value index, const Extent& end, Value ifBelow, Value otherwise) {
  return select(cast(less(index, sizeValue(*index->graph, end, index->dtype)), ifBelow->dtype),
                ifBelow, otherwise);
}

/// For shapes whose numbers of elements agree only in some calls.
Value reshapeIfEqual(Value x, const Shape& shape) {
  const Shape& from = x->shape;
  const auto [fromStart, start] = std::ranges::mismatch(from, shape);
  const auto [fromEnd, end] = std::mismatch(from.rbegin(), std::reverse_iterator(fromStart),
                                            shape.rbegin(), std::reverse_iterator(start));
  const auto around = [&, start = start, end = end.base()](const Extent& middle) {
    return joined(joined(Shape(shape.begin(), start), {middle}), Shape(end, shape.end()));
  };
  const Extent has = productOf({fromStart, fromEnd.base()});
  const Extent wanted = productOf({start, end.base()});
  if (!mayBeEqual(has, wanted))
    fail("cannot reshape {} to {}", toString(from), toString(shape));
  return reshape(conformed(reshape(x, around(has)), around(wanted)), shape);
}

/// A part's place is planned when compiling, so one that follows a varying length is gathered.
Value concatAfterVarying(Value first, Value second, size_t axis) {
  const Extent& middle = first->shape[axis];
  const Extent total = middle + second->shape[axis];
  return selectBelow(positions(*first->graph, first->rank(), axis, 0, total), middle,
                     slice(first, axis, 0, total), slice(second, axis, middle * -1, total));
}

Value addElementwise(Operation operation, const std::vector<Operand>& operands) {
  const auto lastTensor = std::find_if(operands.rbegin(), operands.rend(), [](const Operand& x) {
    return static_cast<bool>(x.tensor());
  });
  ensure(lastTensor != operands.rend(), "an elementwise op has a tensor operand");
  const Value like = lastTensor->tensor();
  operation.dtype = like->dtype;
  for (const Operand& operand : operands)
    if (operand.tensor())
      operation.shape = broadcastShapes(operation.shape, operand.tensor()->shape);

  std::vector<Value> values;
  values.reserve(operands.size());
  for (const Operand& operand : operands)
    values.push_back(operand.tensor() ? conformedTo(operation.shape,
                                                    withRank(operand.tensor(), operation.rank()))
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
  return constantOf(graph, std::move(shape), {values.begin(), values.end()}, dtype);
}

Value constant(Graph& graph, Shape shape, Literal values) {
  const DType dtype = values.dtype();
  return graph.add({.op = Op::Constant,
                    .dtype = dtype,
                    .shape = std::move(shape),
                    .values = std::make_shared<const Literal>(std::move(values))});
}

Value iota(Graph& graph, Shape shape, size_t axis, DType dtype) {
  return graph.add({.op = Op::Iota, .dtype = dtype, .shape = std::move(shape), .axis = axis});
}

Value sizeValue(Graph& graph, const Extent& extent, DType dtype) {
  if (extent.isFixed())
    return constant(graph, {}, {static_cast<double>(extent.fixed())}, dtype);
  // The elements of a whole batch may be too many for an index, which has 32 bits.
  if (const auto perSample = isFloat(dtype) ? exactQuotient(extent, kBatch) : std::nullopt)
    return graph.add({.op = Op::Size, .dtype = dtype, .extent = kBatch}) *
           sizeValue(graph, *perSample, dtype);
  return graph.add({.op = Op::Size, .dtype = dtype, .extent = extent});
}

Value scalarLike(Value like, Number value) {
  return constantOf(*like->graph, {}, {value}, like->dtype);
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
  if (!(isFixed(x->shape) && isFixed(shape)) && productOf(x->shape) != productOf(shape))
    return reshapeIfEqual(x, shape);
  return x->graph->add({.op = Op::Reshape, .dtype = x->dtype, .shape = std::move(shape)}, {x});
}

Value concat(const std::vector<Value>& parts, size_t axis) {
  const Value first = parts.at(0);
  if (axis >= first->rank())
    fail("cannot concatenate {} along axis {}", toString(first->shape), axis);
  Shape shape = first->shape;
  for (const Value part : parts) {
    for (size_t i = 0; i < shape.size(); ++i) {
      if (part->rank() != shape.size() || (i != axis && !mayBeEqual(shape[i], part->shape[i])))
        fail("cannot concatenate {} and {} along axis {}", toString(first->shape),
             toString(part->shape), axis);
      shape[i] = part->shape[i] == shape[i] ? shape[i] : simplerOf(shape[i], part->shape[i]);
    }
  }
  std::vector<Value> placed;
  Extent total = 0;
  for (auto part = parts.begin(); part != parts.end() && total.isFixed(); ++part) {
    shape[axis] = (*part)->shape[axis];
    placed.push_back(conformed(*part, shape));
    if (!shape[axis].isFixed() && part + 1 != parts.end()) {
      const Value rest = concat({part + 1, parts.end()}, axis);
      placed.back() = concatAfterVarying(placed.back(), conformedTo(shape, rest, axis), axis);
    }
    total = total + placed.back()->shape[axis];
  }
  if (placed.size() == 1)
    return placed[0];
  shape[axis] = total;
  return first->graph->add({.op = Op::Concat, .dtype = first->dtype, .shape = shape, .axis = axis},
                           placed);
}

Value gather(Value x, Value indices, size_t axis) {
  Shape shape = gatheredShape(x->shape, indices->shape, axis);
  return x->graph->add({.op = Op::Gather, .dtype = x->dtype, .shape = shape, .axis = axis},
                       {conformedTo(shape, x, axis), conformedTo(shape, indices)});
}

Value scatter(Op combiner, Value updates, Value indices, size_t axis, Shape shape) {
  return updates->graph->add({.op = Op::Scatter,
                              .dtype = updates->dtype,
                              .shape = std::move(shape),
                              .axis = axis,
                              .combiner = combiner},
                             {updates, indices});
}

Value scatterAdd(Value updates, Value indices, size_t axis, Shape shape) {
  return scatter(Op::Add, updates, indices, axis, std::move(shape));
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
  const size_t added = broadcastShapes(x->shape, shape).size() - x->rank();
  IndexMap map = variables(x->rank(), added);
  for (size_t axis = 0; axis < x->rank(); ++axis) {
    if (x->rank() > shape.size() ||
        (x->shape[axis] != 1 && !requireEqual(*x->graph, x->shape[axis], shape[added + axis])))
      fail("cannot broadcast {} to {}", toString(x->shape), toString(shape));
    if (x->shape[axis] == 1)
      map[axis] = 0;
  }
  return view(x, shape, map);
}

Value conformed(Value x, const Shape& shape) {
  if (x->shape == shape)
    return x;
  const auto agree = [&](const Extent& a, const Extent& b) {
    return requireEqual(*x->graph, a, b);
  };
  if (!std::ranges::equal(x->shape, shape, agree))
    fail("the shapes {} and {} must be the same", toString(x->shape), toString(shape));
  return view(x, shape, variables(x->rank()));
}

Value slice(Value x, size_t axis, const Extent& start, const Extent& count, double fill) {
  return stridedSlice(x, axis, start, count, 1, fill);
}

Value stridedSlice(Value x, size_t axis, const Extent& start, const Extent& count, int64_t step,
                   double fill) {
  if (start == 0 && count == x->shape.at(axis) && (step == 1 || count == 1))
    return x;
  if (start.isFixed() && (step > 0 || count.isFixed())) {
    Shape shape = x->shape;
    shape.at(axis) = count;
    IndexMap map = variables(x->rank());
    map[axis] = map[axis] * step + start.fixed();
    return view(x, shape, map, fill);
  }
  const Value indices = positions(*x->graph, x->rank(), axis, start, count, step);
  const Value picked = gather(x, indices, axis);
  if (fill == 0)
    return picked;
  const Value outside = scalarLike(x, fill);
  return selectBelow(indices, 0, outside, selectBelow(indices, x->shape[axis], picked, outside));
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
  shape.at(axis) = shape.at(axis).fixed() / count;
  IndexMap map = variables(x->rank());
  map[axis] = map[axis] + Affine::variable(x->rank()) * shape[axis].fixed();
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
  const Extent terms = sum == x ? 1 : productOf(sum->reduction);
  return terms.isFixed() ? sum * (1 / static_cast<double>(terms.fixed()))
                         : sum / sizeValue(*x->graph, terms, x->dtype);
}

} // namespace nnc
