#include "frontend/net/builtins.h"

#include "frontend/layers/activation.h"
#include "frontend/layers/convolution.h"
#include "frontend/layers/dropout.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/normalization.h"
#include "frontend/layers/polynomial.h"
#include "frontend/layers/pooling.h"
#include "frontend/layers/shape.h"
#include "frontend/net/layer_arguments.h"
#include "frontend/net/operators.h"
#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace nnc::net {
namespace {

using Call = const Invocation&;
using Init = Parameter::Init;
using Role = Parameter::Role;

// Layers with weights. They declare them in the order of PyTorch's state_dict.

Parameter filledWith(double value, Role role = Role::Trainable) {
  return {.role = role, .init = Init::Constant, .scale = value};
}

/// PyTorch's start for weights and biases alike.
Parameter scaledTo(int64_t fanIn) {
  return {.init = Init::Uniform, .scale = 1 / std::sqrt(static_cast<double>(fanIn))};
}

struct Weights {
  Value weight;
  Value bias;
};

/// The weight has a `filter` for each of `filters`.
Weights declareWeights(Call call, const Shape& filters, const Shape& filter, const Shape& bias) {
  const Parameter start = scaledTo(productOf(filter).fixed());
  return {call.declare("weight", joined(filters, filter), start),
          call["bias"].flag() ? call.declare("bias", bias, start) : Value()};
}

Datum linearLayer(Call call) {
  const Value x = call.input();
  const int64_t features = call["features"].atLeast(1);
  const auto [weight, bias] = declareWeights(call, {features}, {x->shape[lastAxis(x)]}, {features});
  return linear(x, weight, bias);
}

Datum convLayer(Call call) {
  const Value x = call.input();
  const int64_t channels = call["channels"].atLeast(1);
  const int64_t groups = call["groups"].atLeast(1);
  const Window window = windowOf(call);
  checkGroups(channelsOf(x), channels, groups);
  const Shape filter = joined({channelsOf(x) / groups}, kernelOf(window));
  const auto [weight, bias] = declareWeights(call, {channels}, filter, {channels});
  return convolution(x, weight, bias, window, groups);
}

Datum convTransposeLayer(Call call) {
  const Value x = call.input();
  const int64_t channels = call["channels"].atLeast(1);
  const int64_t groups = call["groups"].atLeast(1);
  if (call["pad"].is<Word>())
    call["pad"].failExpecting("a number or a list");
  Window window = windowOf(call);
  const Dims extra = spatialSizes(call["output_pad"], x, 0);
  for (size_t i = 0; i < window.size(); ++i) {
    if (extra[i] >= std::max(window[i].stride, window[i].dilation))
      call["output_pad"].failExpecting("less than the stride or the dilation");
    window[i].pad.after -= extra[i];
  }
  checkGroups(channelsOf(x), channels, groups);
  const Shape filter = joined({channels / groups}, kernelOf(window));
  const auto [weight, bias] = declareWeights(call, {x->shape[1]}, filter, {channels});
  return transposedConvolution(x, weight, bias, window, groups);
}

Datum localLayer(Call call) {
  const Value x = call.input();
  const Window window = windowOf(call);
  const Shape sample = joined({call["channels"].atLeast(1)}, windowCounts(x->shape, window));
  const Shape filter = joined({x->shape[1]}, kernelOf(window));
  const auto [weight, bias] = declareWeights(call, sample, filter, sample);
  return locallyConnected(x, weight, bias, window);
}

Datum batchNormLayer(Call call) {
  const Value x = call.input();
  const Shape shape = {channelsOf(x)};
  const BatchNormWeights weights{call.declare("weight", shape, filledWith(1)),
                                 call.declare("bias", shape, filledWith(0)),
                                 call.declare("running_mean", shape, filledWith(0, Role::Fixed)),
                                 call.declare("running_var", shape, filledWith(1, Role::Fixed))};
  return batchNorm(x, weights, nonNegative(call["eps"]), fraction(call["momentum"]));
}

Datum layerNormLayer(Call call) {
  const Value x = call.input();
  const size_t axis = lastAxis(x);
  const Value weight = call.declare("weight", {x->shape[axis]}, filledWith(1));
  const Value bias = call.declare("bias", {x->shape[axis]}, filledWith(0));
  return layerNorm(x, {axis}, weight, bias, nonNegative(call["eps"]));
}

// Free parameters.

Parameter literalStart(const Given& init, const Shape& shape) {
  const int64_t count = elementCount(fixed(shape));
  if (init.is<double>() && count > kMaxListSize)
    return filledWith(init.number());
  Literal literal = init.literal();
  if (literal.shape.empty())
    literal.values.assign(count, init.number());
  else if (literal.shape != shape && literal.shape != Shape{count})
    failAt(init.span, "init has the shape {}, which does not fill {}", toString(literal.shape),
           toString(shape));
  return {.init = Init::Given,
          .values =
              std::make_shared<std::vector<float>>(literal.values.begin(), literal.values.end())};
}

Datum freeParameter(Call call) {
  const Shape shape = call["shape"].shape();
  if (std::ranges::count(shape, kBatch) > 0)
    failAt(call["shape"].span, "a parameter cannot have a batch axis");
  Parameter parameter = call["init"].isWord("uniform")
                            ? scaledTo(shape.empty() ? 1 : shape[0].fixed())
                            : literalStart(call["init"], shape);
  parameter.role = call["train"].flag() ? Role::Trainable : Role::Fixed;
  return call.declare({}, shape, parameter);
}

// Parameters that are measured on the training data.

Shape sampleShape(Value x) {
  if (!isBatched(x->shape))
    fail("expected an input with a batch axis, but it is {}", toString(x->shape));
  return {x->shape.begin() + 1, x->shape.end()};
}

void measureOn(Value data, Value parameter) {
  data->graph->results.push_back({Result::Role::Probe, parameter->name, data});
}

struct Statistics {
  explicit Statistics(Call call)
      : mean(call.declare("mean", sampleShape(call.input()), {Role::Fixed, Init::DataMean})),
        spread(call.declare("std", mean->shape, {Role::Fixed, Init::DataSpread})) {}

  Value mean;
  Value spread;
};

Datum standardize(Call call) {
  const auto [mean, spread] = Statistics(call);
  measureOn(call.input(), mean);
  measureOn(call.input(), spread);
  return (call.input() - mean) / spread;
}

/// The loss, which brings the labels, says what these are measured on.
Datum unstandardize(Call call) {
  const auto [mean, spread] = Statistics(call);
  return call.input() * spread + mean;
}

Datum samples(Call call) {
  const Shape shape = joined({call["count"].atLeast(1)}, sampleShape(call.input()));
  const Value chosen = call.declare({}, shape, {.init = Init::DataSamples});
  measureOn(call.input(), chosen);
  return chosen;
}

// Layers without parameters.

Rounding roundingOf(Call call) {
  return call["ceil"].flag() ? Rounding::Up : Rounding::Down;
}

Datum maxPoolLayer(Call call) {
  return maxPool(call.input(), windowOf(call), roundingOf(call));
}

Datum averagePoolLayer(Call call) {
  return averagePool(call.input(), windowOf(call), roundingOf(call), call["count_pad"].flag());
}

Datum adaptivePoolLayer(Call call) {
  return adaptiveAveragePool(call.input(), spatialSizes(call["size"], call.input(), 1));
}

Datum normalize(Call call) {
  const Value x = call.input();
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
  return (call["cross"].flag() ? monomials : powers)(call.input(), degree);
}

Datum reshapeLayer(Call call) {
  const Value x = call.input();
  Shape shape;
  std::optional<size_t> open;
  for (const Given& item : call["shape"].items()) {
    const bool opens = !open && item.is<double>() && item.number() == -1;
    if (opens)
      open = shape.size();
    shape.push_back(opens ? 1 : item.extent());
  }
  if (isBatched(x->shape) && !isBatched(shape))
    failAt(call["shape"].span, "the new shape of {} must start with batch", toString(x->shape));
  if (open) {
    const std::optional<Extent> rest = exactQuotient(productOf(x->shape), productOf(shape));
    if (!rest)
      fail("no size in place of -1 fits: a sample of {} does not divide into parts of {}",
           toString(x->shape), elementCount(dimsAt(shape, {})));
    shape[*open] = *rest;
  }
  return reshape(x, shape);
}

Datum transposeLayer(Call call) {
  const Value x = call.input();
  Axes order = allAxes(x->rank());
  const size_t first = axisOf(call["first"], x, "move");
  std::swap(order[first], order[axisOf(call["second"], x, "move")]);
  return permute(x, order);
}

Datum concatLayer(Call call) {
  std::vector<Given> items = call["tensors"].items();
  if (items.size() == 1 && items[0].is<List>())
    items = items[0].items();
  if (items.empty())
    fail("concat needs at least one tensor");
  std::vector<Value> parts(items.size());
  std::ranges::transform(items, parts.begin(), &Given::tensor);
  return concat(parts, axisOf(call["axis"], parts[0], "concatenate along"));
}

/// As in Python, negative bounds count from the end, and bounds past the ends stop there.
Datum sliceLayer(Call call) {
  const Value x = call.input();
  const size_t axis = axisOf(call["axis"], x, "slice");
  const auto position = [extent = x->shape[axis].fixed()](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + extent : bound, 0, extent);
  };
  const int64_t start = position(call["start"].integer());
  const int64_t end = position(call["end"].integer());
  if (start >= end)
    fail("the slice from {} to {} along axis {} of {} is empty", call["start"].integer(),
         call["end"].integer(), axis, toString(x->shape));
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
  return upsampleLinear(call.input(), scales);
}

Value sumAxes(Value x, const Axes& axes) {
  return reduceAxes(Op::Add, x, axes);
}

Value maxAxes(Value x, const Axes& axes) {
  return reduceAxes(Op::Max, x, axes);
}

template <Value (*reduction)(Value, const Axes&)>
Datum reductionLayer(Call call) {
  const Value x = call.input();
  const Axes axes = reducedAxes(call["axis"], x);
  Shape kept;
  for (const size_t axis : allAxes(x->rank()))
    if (std::ranges::count(axes, axis) == 0)
      kept.push_back(x->shape[axis]);
  const Value y = reduction(x, axes);
  return call["keepdim"].flag() ? y : reshape(y, kept);
}

Datum movingSum(Call call) {
  const Value x = call.input();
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

template <Value (*layer)(Value, size_t)>
Datum alongAxis(Call call) {
  return layer(call.input(), axisOf(call["axis"], call.input(), "reduce"));
}

Datum dropoutLayer(Call call) {
  return dropout(call.input(), fraction(call["p"]));
}

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"linear(x, features, bias=true)", linearLayer},
    {"conv(x, channels, kernel, stride=1, pad=0, dilation=1, groups=1, bias=true)", convLayer},
    {"conv_transpose(x, channels, kernel, stride=1, pad=0, output_pad=0, dilation=1, groups=1, "
     "bias=true)",
     convTransposeLayer},
    {"local(x, channels, kernel, stride=1, pad=0, dilation=1, bias=true)", localLayer},
    {"param(shape, init=uniform, train=true)", freeParameter},
    {"samples(x, count)", samples},

    {"maxpool(x, kernel, stride=kernel, pad=0, dilation=1, ceil=false)", maxPoolLayer},
    {"avgpool(x, kernel, stride=kernel, pad=0, ceil=false, count_pad=true, dilation=1)",
     averagePoolLayer},
    {"adaptive_avgpool(x, size)", adaptivePoolLayer},
    {"global_avgpool(x)", plain<globalAveragePool>},
    {"global_maxpool(x)", plain<globalMaxPool>},

    {"batchnorm(x, eps=1e-5, momentum=0.1)", batchNormLayer},
    {"layernorm(x, eps=1e-5)", layerNormLayer},
    {"dropout(x, p=0.5)", dropoutLayer},
    {"normalize(x, mean, std)", normalize},
    {"standardize(x)", standardize},
    {"unstandardize(x)", unstandardize},
    {"poly(x, degree, cross=false)", poly},

    {"softmax(x, axis=1)", alongAxis<softmax>},
    {"log_softmax(x, axis=1)", alongAxis<logSoftmax>},
    {"step(x)", plain<step>},
    {"sign(x)", plain<sign>},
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
    {"sum(x, axis, keepdim=false)", reductionLayer<sumAxes>},
    {"mean(x, axis, keepdim=false)", reductionLayer<meanAxes>},
    {"max(x, axis, keepdim=false)", reductionLayer<maxAxes>},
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

std::span<const Builtin> builtins() {
  return kBuiltins;
}

} // namespace nnc::net
