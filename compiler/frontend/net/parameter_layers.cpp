// The built-in layers that have parameters.

#include "frontend/layers/attention.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/convolution.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/math.h"
#include "frontend/layers/normalization.h"
#include "frontend/layers/recurrent.h"
#include "frontend/net/builtins.h"
#include "frontend/net/layer_arguments.h"
#include "frontend/net/types.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/lookup.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace nnc::net {
namespace {

using Call = const Invocation&;
using Init = Parameter::Init;
using Role = Parameter::Role;

// Layers with weights. They declare them in the order of PyTorch's state_dict.

Parameter filledWith(double value, Role role = Role::Trainable) {
  return {.role = role, .init = Init::Constant, .scale = value};
}

Parameter uniformUpTo(double bound) {
  return {.init = Init::Uniform, .scale = bound};
}

/// PyTorch's start for weights and biases alike.
Parameter scaledTo(const Extent& fanIn) {
  return uniformUpTo(1 / std::sqrt(static_cast<double>(fanIn.fixed())));
}

struct Weights {
  Value weight;
  Value bias;
};

/// The weight has a `filter` for each of `filters`.
Weights declareWeights(Call call, const Shape& filters, const Shape& filter, const Shape& bias) {
  const Parameter start = scaledTo(productOf(filter));
  return {call.declare("weight", joined(filters, filter), start),
          call["bias"].flag() ? call.declare("bias", bias, start) : Value()};
}

Datum linearLayer(Call call) {
  const Value x = call.floatInput();
  const int64_t features = call["features"].atLeast(1);
  const auto [weight, bias] = declareWeights(call, {features}, {featuresOf(x)}, {features});
  return linear(x, weight, bias);
}

Datum convLayer(Call call) {
  const Value x = call.floatInput();
  const int64_t channels = call["channels"].atLeast(1);
  const int64_t groups = call["groups"].atLeast(1);
  const Window window = windowOf(call);
  checkGroups(channelsOf(x), channels, groups);
  const Shape filter = joined({channelsOf(x) / groups}, kernelOf(window));
  const auto [weight, bias] = declareWeights(call, {channels}, filter, {channels});
  return convolution(x, weight, bias, window, groups);
}

Datum convTransposeLayer(Call call) {
  const Value x = call.floatInput();
  const int64_t channels = call["channels"].atLeast(1);
  const int64_t groups = call["groups"].atLeast(1);
  if (call["pad"].is<Word>())
    call["pad"].failExpecting("a number or a list");
  Window window = windowOf(call);
  const Dims extra = spatialSizes(call["output_pad"], x, 0);
  for (size_t i = 0; i < window.size(); ++i) {
    if (extra[i] >= std::max(window[i].stride, window[i].dilation))
      call["output_pad"].failExpecting("less than the stride or the dilation");
    window[i].pad.after = window[i].pad.after - extra[i];
  }
  checkGroups(channelsOf(x), channels, groups);
  const Shape filter = joined({channels / groups}, kernelOf(window));
  const auto [weight, bias] = declareWeights(call, {x->shape[1]}, filter, {channels});
  return transposedConvolution(x, weight, bias, window, groups);
}

Datum localLayer(Call call) {
  const Value x = call.floatInput();
  const Window window = windowOf(call);
  const Shape sample = joined({call["channels"].atLeast(1)}, windowCounts(x->shape, window));
  const Shape filter = joined({channelsOf(x)}, kernelOf(window));
  const auto [weight, bias] = declareWeights(call, sample, filter, sample);
  return locallyConnected(x, weight, bias, window);
}

Datum batchNormLayer(Call call) {
  const Value x = call.floatInput();
  const Shape shape = {channelsOf(x)};
  const BatchNormWeights weights{call.declare("weight", shape, filledWith(1)),
                                 call.declare("bias", shape, filledWith(0)),
                                 call.declare("running_mean", shape, filledWith(0, Role::Fixed)),
                                 call.declare("running_var", shape, filledWith(1, Role::Fixed))};
  return batchNorm(x, weights, nonNegative(call["eps"]), fraction(call["momentum"]));
}

Datum layerNormLayer(Call call) {
  const Value x = call.floatInput();
  const Value weight = call.declare("weight", {featuresOf(x)}, filledWith(1));
  const Value bias = call.declare("bias", weight->shape, filledWith(0));
  return layerNorm(x, {x->rank() - 1}, weight, bias, nonNegative(call["eps"]));
}

Datum groupNormLayer(Call call) {
  const Value x = call.floatInput();
  const Value weight = call.declare("weight", {channelsOf(x)}, filledWith(1));
  const Value bias = call.declare("bias", weight->shape, filledWith(0));
  return groupNorm(x, call["groups"].atLeast(1), weight, bias, nonNegative(call["eps"]));
}

Datum rmsNormLayer(Call call) {
  const Value x = call.floatInput();
  const Value weight = call.declare("weight", {featuresOf(x)}, filledWith(1));
  return rmsNorm(x, {x->rank() - 1}, weight, nonNegative(call["eps"]));
}

/// The rows start with the variance of PyTorch's, which is 1.
Datum embeddingLayer(Call call) {
  const Value indices = call.input();
  if (!isInteger(indices->dtype))
    fail("embedding takes integers, but its input is {}; declare that as in ids: int32{}, or use "
         "cast(int32)",
         typeName(indices->dtype), toString(indices->shape));
  const Shape shape = {call["count"].atLeast(1), call["features"].atLeast(1)};
  return lookup(call.declare("weight", shape, uniformUpTo(std::numbers::sqrt3)), indices, 0);
}

Datum attentionLayer(Call call) {
  const Value x = call.floatInput();
  const int64_t features = featuresOf(x);
  const double xavierBound = std::sqrt(6 / static_cast<double>(features + 3 * features));
  const AttentionWeights weights{
      call.declare("in_proj_weight", {3 * features, features}, uniformUpTo(xavierBound)),
      call.declare("in_proj_bias", {3 * features}, filledWith(0)),
      call.declare("out_proj.weight", {features, features}, scaledTo(features)),
      call.declare("out_proj.bias", {features}, filledWith(0))};
  AttentionOptions options{.causal = call["causal"].flag()};
  if (const Given& mask = call["mask"]; !mask.isWord("none")) {
    if (mask.tensor()->shape != extentsBetween(x->shape, 0, x->rank() - 1))
      mask.failExpecting(fmt::format("one value for each position of {}", toString(x->shape)));
    options.mask = withNewAxes(mask.tensor(), 1, 2);
  }
  return selfAttention(x, weights, call["heads"].atLeast(1), options);
}

/// `suffix` says which layer and direction they belong to.
RecurrentWeights declareRecurrent(Call call, const RecurrentCell& cell, int64_t inputs,
                                  const std::string& suffix) {
  const int64_t features = call["features"].atLeast(1);
  const int64_t rows = cell.gateCount() * features;
  return {call.declare("weight_ih" + suffix, {rows, inputs}, scaledTo(features)),
          call.declare("weight_hh" + suffix, {rows, features}, scaledTo(features)),
          call.declare("bias_ih" + suffix, {rows}, scaledTo(features)),
          call.declare("bias_hh" + suffix, {rows}, scaledTo(features))};
}

template <RecurrentCell::Kind kind>
Datum recurrentLayer(Call call) {
  const Value input = call.floatInput();
  if (input->rank() != 3)
    fail("expected an input of shape [batch, time, features], but it is {}",
         toString(input->shape));
  const RecurrentCell cell{.kind = kind};
  Value x = swapAxes(input, 0, 1);
  for (int64_t layer = 0; layer < call["layers"].atLeast(1); ++layer) {
    const auto run = [&](Direction direction, std::string_view mark) {
      const std::string suffix = fmt::format("_l{}{}", layer, mark);
      return recur(x, cell, declareRecurrent(call, cell, featuresOf(x), suffix), direction).outputs;
    };
    const Value forward = run(Direction::Forward, "");
    x = call["bidirectional"].flag() ? concat({forward, run(Direction::Backward, "_reverse")}, 2)
                                     : forward;
  }
  return swapAxes(x, 0, 1);
}

Datum onnxLayer(Call call) {
  if (!call.applyModel)
    fail("onnx can be used only in a .net file");
  std::vector<Given> items = call["inputs_and_file"].items();
  if (items.size() < 2 || !items.back().is<Text>())
    fail("onnx takes the model's inputs and then its file: x |> onnx(\"model.onnx\")");
  const Text file = std::get<Text>(items.back().datum);
  items.pop_back();
  std::vector<Value> inputs(items.size());
  std::ranges::transform(items, inputs.begin(), &Given::tensor);
  std::vector<std::string> cuts;
  if (!call["cut"].isWord("none"))
    cuts.emplace_back(call["cut"].text());
  const std::vector<Value> outputs =
      call.applyModel(pathFrom(*file.source, file.text), inputs, call.claimName() + ".", cuts);
  if (outputs.size() != 1)
    fail("{} has {} outputs; choose one with cut=\"NAME\"", file.text, outputs.size());
  return outputs.front();
}

// Free parameters.

Parameter literalStart(const Given& init, const Shape& shape) {
  const int64_t count = elementCount(fixed(shape));
  if (init.is<double>() && count > kMaxListSize)
    return filledWith(init.number());
  Numbers literal = init.literal();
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
  if (!isFixed(shape))
    failAt(call["shape"].span,
           "a parameter needs a fixed shape; give it the largest, and slice it");
  Parameter parameter = call["init"].isWord("uniform")
                            ? scaledTo(shape.empty() ? Extent(1) : shape[0])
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
  const Value x = call.floatInput();
  const auto [mean, spread] = Statistics(call);
  measureOn(x, mean);
  measureOn(x, spread);
  return (x - mean) / spread;
}

Datum impute(Call call) {
  const Value x = call.floatInput();
  const Value mean = call.declare("mean", sampleShape(x), {Role::Fixed, Init::DataMean});
  measureOn(x, mean);
  return select(isNan(x), mean, x);
}

/// The loss, which brings the labels, says what these are measured on.
Datum unstandardize(Call call) {
  const auto [mean, spread] = Statistics(call);
  return call.floatInput() * spread + mean;
}

Datum samples(Call call) {
  const Value x = call.floatInput();
  const Shape shape = joined({call["count"].atLeast(1)}, sampleShape(x));
  const Value chosen = call.declare({}, shape, {.init = Init::DataSamples});
  measureOn(x, chosen);
  return chosen;
}

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"linear(x, features, bias=true)", linearLayer},
    {"conv(x, channels, kernel, stride=1, pad=0, dilation=1, groups=1, bias=true)", convLayer},
    {"conv_transpose(x, channels, kernel, stride=1, pad=0, output_pad=0, dilation=1, groups=1, "
     "bias=true)",
     convTransposeLayer},
    {"local(x, channels, kernel, stride=1, pad=0, dilation=1, bias=true)", localLayer},
    {"embedding(x, count, features)", embeddingLayer},
    {"attention(x, heads, causal=false, mask=none)", attentionLayer},
    {"lstm(x, features, layers=1, bidirectional=false)", recurrentLayer<RecurrentCell::Kind::Lstm>},
    {"gru(x, features, layers=1, bidirectional=false)", recurrentLayer<RecurrentCell::Kind::Gru>},
    {"rnn(x, features, layers=1, bidirectional=false)", recurrentLayer<RecurrentCell::Kind::Plain>},
    {"onnx(inputs_and_file, cut=none)", onnxLayer, true},
    {"param(shape, init=uniform, train=true)", freeParameter},
    {"samples(x, count)", samples},

    {"batchnorm(x, eps=1e-5, momentum=0.1)", batchNormLayer},
    {"layernorm(x, eps=1e-5)", layerNormLayer},
    {"groupnorm(x, groups, eps=1e-5)", groupNormLayer},
    {"rmsnorm(x, eps=1.1920929e-7)", rmsNormLayer},
    {"impute(x)", impute},
    {"standardize(x)", standardize},
    {"unstandardize(x)", unstandardize},
});

} // namespace

std::span<const Builtin> builtinsWithParameters() {
  return kBuiltins;
}

} // namespace nnc::net
