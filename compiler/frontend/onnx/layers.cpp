// Operators that are layers: products, windows and normalisations.

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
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
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <utility>

namespace nnc::onnx {
namespace {

void matMul(Call& call) {
  const Value a = call.input(0, Use::Weight);
  call.yield(matmul(a, call.input(1, Use::Weight)));
}

void gemm(Call& call) {
  const auto factor = [&](size_t index, const std::string& transpose) {
    const Value x = call.input(index, Use::Weight);
    return call.flag(transpose) && x->rank() > 1 ? swapAxes(x, x->rank() - 2, x->rank() - 1) : x;
  };
  const double alpha = call.number("alpha", 1);
  const double beta = call.number("beta", 1);
  const auto scaled = [&](Value x, double by) {
    const Value real = alpha == 1 && beta == 1 ? x : asFloat(x);
    return by == 1 ? real : real * by;
  };
  const Value a = factor(0, "transA");
  Value y = scaled(matmul(a, factor(1, "transB")), alpha);
  if (call.hasInput(2) && beta != 0)
    y = y + scaled(call.input(2, Use::Weight), beta);
  call.yield(cast(y, a->dtype));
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
  for (size_t i = 0; i < window.size() && mode != "NOTSET"; ++i)
    window[i].pad = mode == "VALID"
                        ? Padding()
                        : samePadding(spaceOf(input)[i], window[i], mode == "SAME_LOWER");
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
    const Extent extent = spaceOf(input)[i];
    if (wanted[i] != 0 || mode.starts_with("SAME")) {
      const Extent full = axis.stride * (extent - 1) + axis.reach() + extra[i];
      const int64_t excess = (full - (wanted[i] != 0 ? wanted[i] : extent * axis.stride)).fixed();
      const int64_t before = std::max<int64_t>(excess + (mode == "SAME_UPPER" ? 0 : 1), 0) / 2;
      axis.pad = {before, excess - before};
    }
    axis.pad.after = axis.pad.after - extra[i];
  }
  return window;
}

template <auto kLayer, auto kWindow>
Value convolved(const Call& call, Value x, Value weight, Value bias) {
  const Window window = kWindow(call, x->shape, fixed(spaceOf(weight->shape)));
  return kLayer(x, weight, bias, window, call.integer("group", 1));
}

template <auto kLayer, auto kWindow>
void convolve(Call& call) {
  const Value x = call.input(0);
  const Value weight = call.input(1, Use::Weight);
  call.yield(convolved<kLayer, kWindow>(call, x, weight, call.optionalInput(2, Use::Weight)));
}

Rounding roundingOf(const Call& call) {
  return call.flag("ceil_mode") && autoPad(call) == "NOTSET" ? Rounding::Up : Rounding::Down;
}

Value maxPoolOf(Value x, const Call& call) {
  return maxPool(x, slidingWindow(call, x->shape), roundingOf(call));
}

Value normPoolOf(Value x, const Call& call) {
  return normPool(x, slidingWindow(call, x->shape), roundingOf(call), call.number("p", 2));
}

Value globalNormPoolOf(Value x, const Call& call) {
  return globalNormPool(x, call.number("p", 2));
}

void columnsToImage(Call& call) {
  const Value columns = call.input(0);
  const Shape space = call.extents(1);
  const Window window = windowOf(call, joined({1, 1}, space), call.knownIntegers(2));
  call.yield(foldWindows(columns, space, window));
}

template <Value (*kPool)(Value)>
Value globalPool(Value x, const Call& /*call*/) {
  return kPool(x);
}

Value lrn(Value x, const Call& call) {
  const int64_t size = call.integer("size");
  // ONNX puts the extra channel of an even window after the centre, and PyTorch before it.
  const auto mirrored = [&](Value y) {
    return size % 2 != 0 || y->rank() < 2 ? y
                                          : stridedSlice(y, 1, y->shape[1] - 1, y->shape[1], -1);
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

Value normalizedPerChannel(Call& call, Value x, const Axes& axes, Use use) {
  const Value weight = perChannel(call.input(1, use), x);
  return layerNorm(x, axes, weight, perChannel(call.input(2, use), x), epsilonOf(call));
}

void instanceNormalization(Call& call) {
  const Value x = call.input(0);
  // GroupNorm is exported as this, on [N, groups, rest] and with its own weights applied later.
  const bool isGroupNorm = x->rank() == 3 && x->op == Op::Reshape;
  call.yield(normalizedPerChannel(call, x, axesBetween(kFirstSpatialAxis, x->rank()),
                                  isGroupNorm ? Use::Filler : Use::Affine));
}

bool usesBatchStatistics(const Call& call) {
  if (call.opset() < 7)
    return !call.flag("is_test");
  return call.opset() < 14 ? call.hasOutput(1) || call.hasOutput(2) : call.flag("training_mode");
}

void batchNormalization(Call& call) {
  const Value x = call.input(0);
  const double kept = call.number("momentum", 0.9);
  const BatchNormWeights weights{call.input(1, Use::Affine), call.input(2, Use::Affine),
                                 call.input(3, Use::Statistic), call.input(4, Use::Statistic)};
  if (!usesBatchStatistics(call))
    return call.yield(call.acrossSamples(
        x, [&](Value all) { return batchNorm(all, weights, epsilonOf(call), 1 - kept); }));

  const Axes axes = joined({0}, axesBetween(kFirstSpatialAxis, x->rank()));
  call.yield(normalizedPerChannel(call, x, axes, Use::Affine));
  const Moments moments(x, axes);
  for (const auto& [running, measured] : {std::pair(weights.runningMean, moments.mean),
                                          std::pair(weights.runningVariance, moments.variance)})
    call.yield(running * kept + reshape(measured, running->shape) * (1 - kept));
}

void layerNormalization(Call& call) {
  const Value x = call.input(0);
  const Axes axes = axesBetween(axisIn(x->rank(), call.integer("axis", -1)), x->rank());
  const Value weight = call.input(1, Use::Affine);
  const Value bias = call.optionalInput(2, Use::Affine);
  for (const Value operand : {weight, bias})
    if (operand && isFixed(x->shape) && broadcastShapes(x->shape, operand->shape) != x->shape)
      fail("weights of shape {} do not fit {}", toString(operand->shape), toString(x->shape));
  call.yield(layerNorm(x, axes, weight, bias, epsilonOf(call)));
  if (call.outputCount() == 1)
    return;
  const Moments moments(x, axes);
  call.yield(Tensor(cast(moments.mean, DType::F32)));
  call.yield(Tensor(cast(1 / sqrt(moments.variance + epsilonOf(call)), DType::F32)));
}

/// Passes its input on, as in inference. Fine-tuning drops elements again.
void dropoutNode(Call& call) {
  const Value x = call.input(0);
  const bool isRandom =
      call.opset() < 7 ? !call.flag("is_test") : call.hasInput(2) && call.knownScalar(2) != 0;
  double ratio = 0;
  if (!call.hasInput(1))
    ratio = call.number("ratio", 0.5);
  else if (isRandom || call.isKnown(1))
    ratio = call.knownScalar(1);
  if (isRandom && ratio != 0)
    fail("dropout in training mode is random; export the model in evaluation mode");
  const auto dropped = [&](Value all) { return dropout(all, ratio); };
  const bool hasLeadingOne = x->rank() != 0 && x->shape[0] == 1;
  if (ratio == 0 || x->op == Op::Constant)
    call.yield(x);
  else if (hasLeadingOne || !call.isForOneSample())
    call.yield(call.acrossSamples(x, dropped));
  else
    call.yield(reshape(call.acrossSamples(withNewAxes(x, 0), dropped), x->shape));
  if (call.hasOutput(1))
    call.yield(broadcastTo(
        constant(call.graph(), {}, {1}, call.opset() < 10 ? x->dtype : DType::Bool), x->shape));
}

/// Before opset 13, all axes from `axis` on count as one.
template <Value (*kSoftmax)(Value, size_t)>
Value softmaxIn(int64_t opset, Value x, size_t axis) {
  Shape merged = x->shape;
  for (size_t later = axis + 1; opset < 13 && later < x->rank(); ++later)
    merged[axis] = merged[axis] * std::exchange(merged[later], 1);
  return reshape(kSoftmax(reshape(x, merged), axis), x->shape);
}

template <Value (*kSoftmax)(Value, size_t)>
void softmaxNode(Call& call) {
  const Value x = call.input(0);
  const size_t axis = axisIn(x->rank(), call.integer("axis", call.opset() < 13 ? 1 : -1));
  call.yield(softmaxIn<kSoftmax>(call.opset(), x, axis));
}

// "storage_order" concerns only MaxPool's second output, which is refused, and "seed" only Dropout
// in training mode.
constexpr std::array kOperators = std::to_array<Operator>({
    {"AveragePool", unary<averagePoolOf>, NNC_WINDOW "ceil_mode count_include_pad"},
    {"BatchNormalization", batchNormalization, "epsilon is_test momentum spatial=1 training_mode",
     3},
    {"Col2Im", columnsToImage, "dilations pads strides"},
    {"Conv", convolve<convolution, slidingWindow>, NNC_WINDOW "group"},
    {"ConvTranspose", convolve<transposedConvolution, transposedWindow>,
     NNC_WINDOW "group output_padding output_shape"},
    {"Dropout", dropoutNode, "is_test ratio seed", 2},
    {"Gemm", gemm, "alpha beta broadcast transA transB"},
    {"GlobalAveragePool", unary<globalPool<globalAveragePool>>},
    {"GlobalLpPool", unary<globalNormPoolOf>, "p"},
    {"GlobalMaxPool", unary<globalPool<globalMaxPool>>},
    {"InstanceNormalization", instanceNormalization, "epsilon"},
    {"LRN", unary<lrn>, "alpha beta bias size"},
    {"LayerNormalization", layerNormalization, "axis epsilon stash_type=1", 3},
    {"LogSoftmax", softmaxNode<logSoftmax>, "axis"},
    {"LpPool", unary<normPoolOf>, NNC_WINDOW "ceil_mode p"},
    {"MatMul", matMul},
    {"MaxPool", unary<maxPoolOf>, NNC_WINDOW "ceil_mode storage_order"},
    {"Softmax", softmaxNode<softmax>, "axis"},
});

} // namespace

Value convolutionOf(const Call& call, Value x, Value weight, Value bias) {
  return convolved<convolution, slidingWindow>(call, x, weight, bias);
}

Value averagePoolOf(Value x, const Call& call) {
  return averagePool(x, slidingWindow(call, x->shape), roundingOf(call),
                     call.flag("count_include_pad"));
}

Value softmaxOf(Value x, int64_t axis, int64_t opset) {
  return softmaxIn<softmax>(opset, x, axisIn(x->rank(), axis));
}

std::span<const Operator> layerOperators() {
  return kOperators;
}

} // namespace nnc::onnx
