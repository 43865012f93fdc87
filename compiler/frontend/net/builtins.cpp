#include "frontend/net/builtins.h"

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/dropout.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/polynomial.h"
#include "frontend/layers/pooling.h"
#include "frontend/layers/reduction.h"
#include "frontend/layers/shape.h"
#include "frontend/net/layer_arguments.h"
#include "frontend/net/operators.h"
#include "frontend/net/types.h"
#include "graph/build.h"
#include "graph/sizes.h"

#include <algorithm>
#include <array>
#include <limits>

namespace nnc::net {
namespace {

using Call = const Invocation&;

Rounding roundingOf(Call call) {
  return call["ceil"].flag() ? Rounding::Up : Rounding::Down;
}

Datum maxPoolLayer(Call call) {
  return maxPool(call.input(), windowOf(call), roundingOf(call));
}

Datum averagePoolLayer(Call call) {
  return averagePool(call.floatInput(), windowOf(call), roundingOf(call), call["count_pad"].flag());
}

Datum adaptivePoolLayer(Call call) {
  const Value x = call.floatInput();
  return adaptiveAveragePool(x, spatialSizes(call["size"], x, 1));
}

Datum normalize(Call call) {
  const Value x = call.floatInput();
  std::vector<double> gains = channelValues(call["std"], x);
  for (double& gain : gains) {
    if (gain == 0)
      failAt(call["std"].span, "std cannot be zero");
    gain = 1 / gain;
  }
  const Value centred = x - constantAlong(x, 1, channelValues(call["mean"], x));
  return centred * constantAlong(x, 1, std::move(gains));
}

Datum poly(Call call) {
  constexpr int64_t kMaxDegree = 64;
  const int64_t degree = call["degree"].atLeast(1);
  if (degree > kMaxDegree)
    call["degree"].failExpecting(fmt::format("at most {}", kMaxDegree));
  return (call["cross"].flag() ? monomials : powers)(call.floatInput(), degree);
}

Datum reshapeLayer(Call call) {
  const Value x = call.input();
  Shape shape;
  std::optional<size_t> open;
  for (const Given& item : call["shape"].items()) {
    const bool opens = !open && item.is<double>() && item.number() == -1;
    if (opens)
      open = shape.size();
    shape.push_back(opens ? Extent(1) : item.extent());
  }
  if (isBatched(x->shape) && !isBatched(shape))
    failAt(call["shape"].span, "the new shape of {} must start with batch", toString(x->shape));
  if (open) {
    const Extent all = productOf(extentsFrom(x->shape, isBatched(x->shape) ? 1 : 0));
    const Extent part = productOf(extentsFrom(shape, isBatched(shape) ? 1 : 0));
    std::optional<Extent> quotient = exactQuotient(all, part);
    if (!quotient && !all.isFixed() && part.isFixed())
      quotient = floorDiv(all, part.fixed()); // Calls with a remainder fail.
    if (!quotient)
      fail("no size in place of -1 fits: a sample of {} does not divide into parts of {}",
           toString(x->shape), toString(part));
    shape[*open] = *quotient;
  }
  return reshape(x, shape);
}

Datum transposeLayer(Call call) {
  const Value x = call.input();
  const size_t first = axisOf(call["first"], x, "move");
  return swapAxes(x, first, axisOf(call["second"], x, "move"));
}

Datum concatLayer(Call call) {
  std::vector<Given> items = call["tensors"].items();
  if (items.size() == 1 && items[0].is<List>())
    items = items[0].items();
  if (items.empty())
    fail("concat needs at least one tensor");
  std::vector<Value> parts(items.size());
  std::ranges::transform(items, parts.begin(), &Given::tensor);
  const DType type = commonType(items);
  std::ranges::transform(parts, parts.begin(), [&](Value part) { return cast(part, type); });
  return concat(parts, axisOf(call["axis"], parts[0], "concatenate along"));
}

/// As in Python, negative bounds count from the end, and bounds past the ends stop there.
Datum sliceLayer(Call call) {
  const Value x = call.input();
  const size_t axis = axisOf(call["axis"], x, "slice");
  const Extent& extent = x->shape[axis];
  const auto position = [&](const Extent& bound) {
    if (isAlwaysAtMost(bound, -1))
      return maxOf(bound + extent, 0);
    requireAtMost(call.graph, 0, bound); // One that varies counts from the same end in all calls.
    return bound;
  };
  const Extent start = position(call["start"].offset());
  const Extent end = minOf(position(call["end"].offset()), extent);
  if (isAlwaysAtMost(end, start))
    fail("the slice from {} to {} along axis {} of {} is empty", toString(call["start"].offset()),
         toString(call["end"].offset()), axis, toString(x->shape));
  return slice(x, axis, start, end - start);
}

Datum padLayer(Call call) {
  const Value x = call.input();
  return pad(x, paddingOf(call["amount"], x, std::numeric_limits<int64_t>::min()));
}

Datum upsampleLayer(Call call) {
  const Dims scales = spatialSizes(call["scale"], call.input(), 1);
  const Given& mode = call["mode"];
  if (mode.isWord("nearest"))
    return upsampleNearest(call.input(), scales);
  if (!mode.isWord("linear") && !mode.isWord("bilinear") && !mode.isWord("trilinear"))
    mode.failExpecting("nearest, linear, bilinear or trilinear");
  return upsampleLinear(call.floatInput(), scales);
}

Datum castLayer(Call call) {
  const Given& type = call["type"];
  return cast(call.input(),
              typeAt(type.span, type.is<Word>() ? std::get<Word>(type.datum).text : ""));
}

Value total(Value x, const Axes& axes) {
  return sumAxes(widened(x), axes);
}

Value average(Value x, const Axes& axes) {
  return meanAxes(asFloat(x), axes);
}

Value argMax(Value x, const Axes& axes) {
  if (axes.size() != 1)
    fail("argmax takes one axis");
  return cast(argExtremum(Op::Max, x, axes.front()), DType::I64);
}

Value maxAxes(Value x, const Axes& axes) {
  return reduceAxes(Op::Max, x, axes);
}

template <Value (*reduction)(Value, const Axes&)>
Datum reductionLayer(Call call) {
  const Value x = call.input();
  const Axes axes = reducedAxes(call["axis"], x);
  const Value y = reduction(x, axes);
  return call["keepdim"].flag() ? y : withoutAxes(y, axes);
}

Datum movingSum(Call call) {
  const Value x = call.floatInput();
  const size_t axis = axisOf(call["axis"], x, "reduce");
  const int64_t size = call["size"].atLeast(1);
  IndexMap map = variables(x->rank());
  map[axis] = map[axis] + Affine::variable(x->rank()) - size / 2;
  return reduce(Op::Add, x, map, x->shape, {size});
}

Datum matmulLayer(Call call) {
  const Value a = call["a"].tensorIn(call.graph);
  return matmul(a, call["b"].tensorIn(call.graph));
}

Datum require(Call call) {
  if (!call["condition"].flag())
    fail("{}", call["message"].text());
  return Nothing();
}

template <Op op>
Datum primitive(Call call) {
  return applyElementwise(call.graph, op, call.arguments);
}

template <Value (*layer)(Value)>
Datum plain(Call call) {
  return layer(call.input());
}

template <Value (*layer)(Value)>
Datum onFloats(Call call) {
  return layer(call.floatInput());
}

template <Value (*layer)(Value, size_t)>
Datum alongAxis(Call call) {
  const Value x = call.floatInput();
  return layer(x, axisOf(call["axis"], x, "reduce"));
}

Datum dropoutLayer(Call call) {
  return dropout(call.floatInput(), fraction(call["p"]));
}

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"maxpool(x, kernel, stride=kernel, pad=0, dilation=1, ceil=false)", maxPoolLayer},
    {"avgpool(x, kernel, stride=kernel, pad=0, ceil=false, count_pad=true, dilation=1)",
     averagePoolLayer},
    {"adaptive_avgpool(x, size)", adaptivePoolLayer},
    {"global_avgpool(x)", onFloats<globalAveragePool>},
    {"global_maxpool(x)", plain<globalMaxPool>},

    {"dropout(x, p=0.5)", dropoutLayer},
    {"normalize(x, mean, std)", normalize},
    {"poly(x, degree, cross=false)", poly},

    {"softmax(x, axis=1)", alongAxis<softmax>},
    {"log_softmax(x, axis=1)", alongAxis<logSoftmax>},
    {"step(x)", onFloats<step>},
    {"sign(x)", onFloats<sign>},
    {"sigmoid(x)", primitive<Op::Sigmoid>},
    {"tanh(x)", primitive<Op::Tanh>},
    {"exp(x)", primitive<Op::Exp>},
    {"expm1(x)", primitive<Op::Expm1>},
    {"log(x)", primitive<Op::Log>},
    {"log1p(x)", primitive<Op::Log1p>},
    {"sqrt(x)", primitive<Op::Sqrt>},
    {"abs(x)", primitive<Op::Abs>},
    {"erf(x)", primitive<Op::Erf>},
    {"detach(x)", primitive<Op::Detach>},
    {"cast(x, type)", castLayer},
    {"maximum(a, b)", primitive<Op::Max>},
    {"minimum(a, b)", primitive<Op::Min>},
    {"less(a, b)", primitive<Op::Less>},
    {"where(condition, a, b)", primitive<Op::Select>},

    {"flatten(x)", plain<flatten>},
    {"reshape(x, shape)", reshapeLayer},
    {"transpose(x, first, second)", transposeLayer},
    {"concat(tensors, axis=1)", concatLayer, true},
    {"slice(x, start, end, axis=1)", sliceLayer},
    {"pad(x, amount)", padLayer},
    {"upsample(x, scale, mode=nearest)", upsampleLayer},
    {"sum(x, axis, keepdim=false)", reductionLayer<total>},
    {"mean(x, axis, keepdim=false)", reductionLayer<average>},
    {"max(x, axis, keepdim=false)", reductionLayer<maxAxes>},
    {"argmax(x, axis=1, keepdim=false)", reductionLayer<argMax>},
    {"moving_sum(x, size, axis=1)", movingSum},
    {"matmul(a, b)", matmulLayer},

    {"require(condition, message)", require},
});

} // namespace

const Given& Invocation::operator[](std::string_view name) const {
  const auto argument = std::ranges::find(arguments, name, &Given::name);
  ensure(argument != arguments.end(), "a layer reads only the arguments in its signature");
  return *argument;
}

Value Invocation::floatInput() const {
  return asFloat(input());
}

std::span<const Builtin> builtinsWithoutParameters() {
  return kBuiltins;
}

} // namespace nnc::net
