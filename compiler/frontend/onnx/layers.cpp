// Operators that are layers: products, windows, normalisations and reductions.

#include "frontend/layers/activation.h"
#include "frontend/layers/convolution.h"
#include "frontend/layers/dropout.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/normalization.h"
#include "frontend/layers/pooling.h"
#include "frontend/layers/shape.h"
#include "frontend/net/apply.h"
#include "frontend/onnx/operators.h"
#include "graph/access.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <utility>

namespace nnc::onnx {
namespace {

/// The dims of a factor with the axis that the product sums over reduced to 1.
Form withoutInnerAxis(const Tensor& factor, size_t axis) {
  return strided(factor, axis, 0, 1);
}

Tensor matrixProduct(const Tensor& a, const Tensor& b) {
  const Form dims =
      broadcastDims({withoutInnerAxis(a, a.rank() - 1), withoutInnerAxis(b, b.rank() - 2)});
  const bool isDense = b.rank() == 2 && !isBatched(b.value->shape);
  const std::vector<Value> values = isDense ? std::vector{a.value, b.value} : aligned({a, b});
  return {matmul(values[0], values[1]), dims, a.type};
}

/// Either factor may be a vector.
Tensor product(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0)
    fail("a scalar is not a matrix");
  const Tensor y = matrixProduct(a.rank() == 1 ? reshaped(a, {{1}, a.extents()[0]}) : a,
                                 b.rank() == 1 ? reshaped(b, {b.extents()[0], {1}}) : b);
  Axes added;
  if (a.rank() == 1)
    added.push_back(y.rank() - 2);
  if (b.rank() == 1)
    added.push_back(y.rank() - 1);
  return squeezed(y, added);
}

void matMul(Call& call) {
  const Tensor a = call.input(0, Use::Weight);
  call.yield(product(a, call.input(1, Use::Weight)));
}

Tensor scaled(const Tensor& x, double factor) {
  return factor == 1 ? x : x.with(x.value * factor);
}

void gemm(Call& call) {
  const auto factor = [&](size_t index, const std::string& transpose) {
    const Tensor x = call.input(index, Use::Weight);
    Axes order = allAxes(x.rank());
    if (call.flag(transpose) && x.rank() > 1)
      std::swap(order[x.rank() - 2], order.back());
    return transposed(x, order);
  };
  const Tensor a = factor(0, "transA");
  Tensor y = scaled(product(a, factor(1, "transB")), call.number("alpha", 1));
  if (const double beta = call.number("beta", 1); call.hasInput(2) && beta != 0)
    y = combined({y, scaled(call.input(2, Use::Weight), beta)},
                 [](const std::vector<Value>& x) { return x[0] + x[1]; });
  if (call.number("alpha", 1) == 1 && call.number("beta", 1) == 1)
    return call.yield(y);
  call.yieldRounded(y);
}

/// With the explicit padding. `kernel` is that of the weights, if there are any.
Window windowOf(const Call& call, const Shape& input, const Dims& kernel) {
  const size_t rank = spaceOf(input).size();
  const Integers sizes = kernel.empty() || call.attribute("kernel_shape")
                             ? call.integers("kernel_shape", rank, {})
                             : kernel;
  if (sizes.size() != rank || (!kernel.empty() && sizes != kernel))
    fail("weights with a {} kernel fit neither kernel_shape nor the input {}", toString(kernel),
         toString(input));
  const Integers strides = call.integers("strides", rank, 1);
  const Integers dilations = call.integers("dilations", rank, 1);
  const Integers pads = call.integers("pads", 2 * rank, 0);
  Window window;
  for (size_t i = 0; i < rank; ++i)
    window.push_back({sizes[i], strides[i], dilations[i], {pads[i], pads[i + rank]}});
  checkWindow(input, window);
  return window;
}

std::string autoPad(const Call& call) {
  return call.text("auto_pad", "NOTSET");
}

Window slidingWindow(const Call& call, const Shape& input, const Dims& kernel = {}) {
  Window window = windowOf(call, input, kernel);
  const std::string mode = autoPad(call);
  for (size_t i = 0; i < window.size() && mode != "NOTSET"; ++i) {
    Padding& pad = window[i].pad;
    pad = mode == "VALID" ? Padding() : samePadding(spaceOf(input)[i].fixed(), window[i]);
    if (mode == "SAME_LOWER")
      std::swap(pad.before, pad.after);
  }
  return window;
}

/// Here padding crops the result, and follows from the result's size if that is given.
Window transposedWindow(const Call& call, const Shape& input, const Dims& kernel) {
  Window window = windowOf(call, input, kernel);
  const std::string mode = autoPad(call);
  const Integers extra = call.integers("output_padding", window.size(), 0);
  const Integers wanted = call.integers("output_shape", window.size(), 0);
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const int64_t extent = spaceOf(input)[i].fixed();
    if (wanted[i] != 0 || mode.starts_with("SAME")) {
      const int64_t full = axis.stride * (extent - 1) + axis.reach() + extra[i];
      const int64_t excess = full - (wanted[i] != 0 ? wanted[i] : extent * axis.stride);
      const int64_t before = std::max<int64_t>(excess + (mode == "SAME_UPPER" ? 0 : 1), 0) / 2;
      axis.pad = {before, excess - before};
    }
    axis.pad.after = axis.pad.after - extra[i];
  }
  return window;
}

template <auto kLayer, auto kWindow>
void convolve(Call& call) {
  const Tensor x = call.input(0);
  const Value weight = call.weight(1);
  const Value bias = call.optionalWeight(2);
  const Window window = kWindow(call, x.samplesFirst()->shape, fixed(spaceOf(weight->shape)));
  call.yield(x.with(kLayer(x.value, weight, bias, window, call.integer("group", 1))));
}

Rounding roundingOf(const Call& call) {
  return call.flag("ceil_mode") && autoPad(call) == "NOTSET" ? Rounding::Up : Rounding::Down;
}

Value maxPoolOf(Value x, Call& call) {
  return maxPool(x, slidingWindow(call, x->shape), roundingOf(call));
}

Value averagePoolOf(Value x, Call& call) {
  return averagePool(x, slidingWindow(call, x->shape), roundingOf(call),
                     call.flag("count_include_pad"));
}

template <Value (*kPool)(Value)>
Value globalPool(Value x, Call& /*call*/) {
  return kPool(x);
}

/// A layer of a tensor of shape [N, C, ...].
template <Value (*kLayer)(Value, Call&)>
void channelsFirst(Call& call) {
  const Tensor x = call.input(0);
  call.yield(x.with(kLayer(x.samplesFirst(), call)));
}

Value lrn(Value x, Call& call) {
  const int64_t size = call.integer("size");
  // ONNX puts the extra channel of an even window after the centre, and PyTorch before it.
  const auto mirrored = [&](Value y) {
    if (size % 2 != 0 || y->rank() < 2)
      return y;
    IndexMap map = variables(y->rank());
    map[1] = y->shape[1].fixed() - 1 - map[1];
    return view(y, y->shape, map);
  };
  return mirrored(applyLayer("lrn", {mirrored(x)},
                             {{"size", static_cast<double>(size)},
                              {"alpha", call.number("alpha", 1e-4)},
                              {"beta", call.number("beta", 0.75)},
                              {"k", call.number("bias", 1)}}));
}

double epsilonOf(const Call& call) {
  return call.number("epsilon", 1e-5);
}

Axes valueAxesFrom(const Tensor& x, size_t first) {
  Axes axes;
  for (size_t axis = first; axis < x.rank(); ++axis)
    axes.push_back(x.valueAxis(axis));
  return axes;
}

Value varianceOf(Value x, const Axes& axes) {
  const Value centred = x - meanAxes(x, axes);
  return meanAxes(centred * centred, axes);
}

Value normalizedPerChannel(Call& call, Value x, const Axes& axes, Use use) {
  const Value weight = perChannel(call.weight(1, use), x);
  return layerNorm(x, axes, weight, perChannel(call.weight(2, use), x), epsilonOf(call));
}

void instanceNormalization(Call& call) {
  const Tensor x = call.input(0);
  // GroupNorm is exported as this, on [N, groups, rest] and with its own weights applied later.
  const bool isGroupNorm = x.rank() == 3 && x.value->op == Op::Reshape;
  call.yield(
      x.with(normalizedPerChannel(call, x.samplesFirst(), valueAxesFrom(x, kFirstSpatialAxis),
                                  isGroupNorm ? Use::Filler : Use::Affine)));
}

bool usesBatchStatistics(const Call& call) {
  if (call.opset() < 7)
    return !call.flag("is_test");
  return call.opset() < 14 ? call.hasOutput(1) || call.hasOutput(2) : call.flag("training_mode");
}

void batchNormalization(Call& call) {
  const Tensor x = call.input(0);
  const double kept = call.number("momentum", 0.9);
  const BatchNormWeights weights{call.weight(1, Use::Affine), call.weight(2, Use::Affine),
                                 call.weight(3, Use::Statistic), call.weight(4, Use::Statistic)};
  if (!usesBatchStatistics(call))
    return call.yield(x.with(batchNorm(x.samplesFirst(), weights, epsilonOf(call), 1 - kept)));

  const Axes axes = joined({x.valueAxis(axisIn(x.rank(), 0))}, valueAxesFrom(x, kFirstSpatialAxis));
  call.yield(x.with(normalizedPerChannel(call, x.samplesFirst(), axes, Use::Affine)));
  for (const auto& [running, measured] :
       {std::pair(weights.runningMean, meanAxes(x.value, axes)),
        std::pair(weights.runningVariance, varianceOf(x.value, axes))})
    call.yield(Tensor(running * kept + reshape(measured, running->shape) * (1 - kept)));
}

void layerNormalization(Call& call) {
  const Tensor x = call.input(0);
  const Axes axes = valueAxesFrom(x, axisIn(x.rank(), call.integer("axis", -1)));
  const Value weight = call.weight(1, Use::Affine);
  const Value bias = call.optionalWeight(2, Use::Affine);
  for (const Value operand : {weight, bias})
    if (operand && broadcastDims({x, {fixed(operand->shape)}}).shape != x.shape)
      fail("weights of shape {} do not fit {}", toString(operand->shape), toString(x.shape));
  call.yield(x.with(layerNorm(x.value, axes, weight, bias, epsilonOf(call))));
  call.yield(x.with(meanAxes(x.value, axes)));
  call.yield(x.with(1 / sqrt(varianceOf(x.value, axes) + epsilonOf(call))));
}

/// Passes its input on, as in inference. Fine-tuning drops elements again.
void dropoutNode(Call& call) {
  const Tensor x = call.input(0);
  const bool isRandom =
      call.opset() < 7 ? !call.flag("is_test") : call.hasInput(2) && call.knownScalar(2) != 0;
  if (!isRandom && (x.numbers || (call.hasInput(1) && !call.isKnown(1))))
    return call.yield(x);
  const double ratio = call.hasInput(1) ? call.knownScalar(1) : call.number("ratio", 0.5);
  if (isRandom && ratio != 0)
    fail("dropout in training mode is random; export the model in evaluation mode");
  call.yield(x.with(dropout(x.value, ratio)));
}

/// Before opset 13, all axes from `axis` on count as one.
template <Value (*kSoftmax)(Value, size_t)>
void softmaxNode(Call& call) {
  const Tensor x = call.input(0);
  const bool isOld = call.opset() < 13;
  const size_t axis = axisIn(x.rank(), call.integer("axis", isOld ? 1 : -1));
  const Axes axes = isOld ? valueAxesFrom(x, axis) : Axes{x.valueAxis(axis)};
  Shape merged = x.value->shape;
  for (const size_t later : std::span(axes).subspan(1))
    merged[axes[0]] = merged[axes[0]] * std::exchange(merged[later], 1);
  call.yield(x.with(reshape(kSoftmax(reshape(x.value, merged), axes[0]), x.value->shape)));
}

Value sumOver(Value x, const Axes& axes) {
  return reduceAxes(Op::Add, x, axes);
}

/// Equal winners share the gradient, as in PyTorch's `amax`.
template <Op kCombiner>
Value extremumOver(Value x, const Axes& axes) {
  const Value y = reduceAxes(kCombiner, x, axes);
  return y == x ? x : sharingTies(y);
}

/// By a division, since a product with the reciprocal may fall just short of a whole number.
Value meanOver(Value x, const Axes& axes) {
  return sumOver(x, axes) / static_cast<double>(productOf(pick(x->shape, axes)).fixed());
}

Value lengthOver(Value x, const Axes& axes) {
  return sqrt(sumOver(x * x, axes));
}

template <Value (*kReduce)(Value, const Axes&)>
Tensor reduced(Call& call) {
  const Tensor x = call.input(0);
  Axes axes = axesIn(x.rank(), call.list("axes", 1));
  if (axes.empty() && !call.flag("noop_with_empty_axes"))
    axes = allAxes(x.rank());
  Axes valueAxes = axes;
  for (size_t& axis : valueAxes)
    axis = x.valueAxis(axis);
  std::ranges::sort(valueAxes);
  const Tensor result = x.with(kReduce(x.value, valueAxes));
  return call.integer("keepdims", 1) != 0 ? result : squeezed(result, axes);
}

template <Value (*kReduce)(Value, const Axes&)>
void reduction(Call& call) {
  call.yield(reduced<kReduce>(call));
}

template <Value (*kReduce)(Value, const Axes&)>
void roundedReduction(Call& call) {
  call.yieldRounded(reduced<kReduce>(call));
}

#define NNC_WINDOW                                                                                 \
  "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides "
constexpr std::string_view kReduction = "axes keepdims noop_with_empty_axes";

// "storage_order" concerns only MaxPool's second output, which is refused, and "seed" only Dropout
// in training mode.
constexpr std::array kOperators = std::to_array<Operator>({
    {"AveragePool", channelsFirst<averagePoolOf>, NNC_WINDOW "ceil_mode count_include_pad"},
    {"BatchNormalization", batchNormalization, "epsilon is_test momentum spatial=1 training_mode",
     3},
    {"Conv", convolve<convolution, slidingWindow>, NNC_WINDOW "group"},
    {"ConvTranspose", convolve<transposedConvolution, transposedWindow>,
     NNC_WINDOW "group output_padding output_shape"},
    {"Dropout", dropoutNode, "is_test ratio seed"},
    {"Gemm", gemm, "alpha beta broadcast transA transB"},
    {"GlobalAveragePool", channelsFirst<globalPool<globalAveragePool>>},
    {"GlobalMaxPool", channelsFirst<globalPool<globalMaxPool>>},
    {"InstanceNormalization", instanceNormalization, "epsilon"},
    {"LRN", channelsFirst<lrn>, "alpha beta bias size"},
    {"LayerNormalization", layerNormalization, "axis epsilon stash_type=1", 3},
    {"LogSoftmax", softmaxNode<logSoftmax>, "axis"},
    {"MatMul", matMul},
    {"MaxPool", channelsFirst<maxPoolOf>, NNC_WINDOW "ceil_mode storage_order"},
    {"ReduceL2", roundedReduction<lengthOver>, kReduction},
    {"ReduceMax", reduction<extremumOver<Op::Max>>, kReduction},
    {"ReduceMean", roundedReduction<meanOver>, kReduction},
    {"ReduceMin", reduction<extremumOver<Op::Min>>, kReduction},
    {"ReduceSum", reduction<sumOver>, kReduction},
    {"Softmax", softmaxNode<softmax>, "axis"},
});

} // namespace

std::span<const Operator> layerOperators() {
  return kOperators;
}

} // namespace nnc::onnx
