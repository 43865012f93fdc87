#include "export/layers.h"

#include "export/matching.h"
#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/normalization.h"
#include "frontend/layers/pooling.h"
#include "frontend/layers/reduction.h"
#include "frontend/layers/shape.h"
#include "graph/build.h"

#include <algorithm>
#include <array>

namespace nnc::exporting {
namespace {

/// The number, if `x` is a constant scalar.
std::optional<double> scalarOf(Value x) {
  return x && x->rank() == 0 && x->splat() ? std::optional<double>(*x->splat()) : std::nullopt;
}

bool areAllThere(const Arguments& arguments) {
  return std::ranges::count(arguments, Value()) == 0;
}

/// The axes along which `y` has another extent than `x`; none if the ranks differ.
Axes changedAxes(Value x, Value y) {
  Axes axes = x && x->rank() == y->rank() ? allAxes(y->rank()) : Axes();
  std::erase_if(axes, [&](size_t axis) { return x->shape[axis] == y->shape[axis]; });
  return axes;
}

std::optional<Layer> asGemm(Value y) {
  if (y->op != Op::Contract || y->rank() != 2 ||
      !isMadeBy(y, y->operands, [](const Arguments& x) { return linear(x[0], x[1], {}); }))
    return std::nullopt;
  return Layer{"Gemm", {y->operands[0], y->operands[1]}, {{"transB", int64_t{1}}}};
}

/// Conv, ConvTranspose and Gemm take one value for each channel as a third input.
std::optional<Layer> asLayerWithBias(Value y) {
  const Value bias = follow(y, {1, 0});
  if (y->op != Op::Add || !bias || !isMadeBy(y, {y->operands[0], bias}, [](const Arguments& x) {
        return x[0] + perChannel(x[1], x[0]);
      }))
    return std::nullopt;
  for (const auto recognise : {asConv, asConvTranspose, asGemm}) {
    if (std::optional<Layer> layer = recognise(y->operands[0])) {
      layer->inputs.emplace_back(bias);
      return layer;
    }
  }
  return std::nullopt;
}

std::optional<Layer> asBatchNorm(Value y) {
  const Value scale = follow(y, {0, 1});
  const Arguments arguments = {follow(y, {0, 0, 0}), follow(scale, {0, 0}), follow(y, {1, 0}),
                               follow(y, {0, 0, 1, 0}), follow(scale, {1, 0, 0, 0})};
  const std::optional<double> epsilon = scalarOf(follow(scale, {1, 0, 1}));
  if (!epsilon || !areAllThere(arguments) || !isMadeBy(y, arguments, [&](const Arguments& x) {
        return batchNorm(x[0], {x[1], x[2], x[3], x[4]}, *epsilon, 0);
      }))
    return std::nullopt;
  return Layer{"BatchNormalization",
               {arguments.begin(), arguments.end()},
               {{"epsilon", static_cast<float>(*epsilon)}}};
}

std::optional<Layer> asLayerNorm(Value y) {
  const Arguments arguments = {follow(y, {0, 0, 0, 0}), follow(y, {0, 1, 0}), follow(y, {1, 0})};
  const std::optional<double> epsilon = scalarOf(follow(y, {0, 0, 1, 1, 0, 1}));
  if (!epsilon || !areAllThere(arguments) || y->rank() == 0 ||
      arguments[1]->shape != Shape{y->shape.back()} || arguments[2]->shape != arguments[1]->shape ||
      !isMadeBy(y, arguments, [&](const Arguments& x) {
        return layerNorm(x[0], {y->rank() - 1}, x[1], x[2], *epsilon);
      }))
    return std::nullopt;
  return Layer{"LayerNormalization",
               {arguments.begin(), arguments.end()},
               {{"epsilon", static_cast<float>(*epsilon)}}};
}

std::optional<Layer> asSoftmax(Value y) {
  const Activation found = activationOf(y);
  const bool isLog = y->op == Op::Sub;
  if (found.kind != Activation::Kind::Softmax ||
      !isMadeBy(y, {found.input}, [&](const Arguments& x) {
        return (isLog ? logSoftmax : softmax)(x[0], found.axis);
      }))
    return std::nullopt;
  return Layer{isLog ? "LogSoftmax" : "Softmax",
               {found.input},
               {{"axis", static_cast<int64_t>(found.axis)}}};
}

/// With fewer axes than an image has, the last is as likely to hold features as positions.
std::optional<Layer> asGlobalPool(Value y) {
  const bool isMax = y->op == Op::Reduce;
  const Value x = isMax ? y->operands[0] : follow(y, {0, 0});
  if (y->rank() < kFirstSpatialAxis + 2 || changedAxes(x, y).empty() ||
      !isMadeBy(y, {x}, [&](const Arguments& standIns) {
        return (isMax ? globalMaxPool : globalAveragePool)(standIns[0]);
      }))
    return std::nullopt;
  return Layer{isMax ? "GlobalMaxPool" : "GlobalAveragePool", {x}};
}

std::optional<Layer> asMean(Value y) {
  const Value x = follow(y, {0, 0});
  const Axes axes = changedAxes(x, y);
  if (axes.empty() || !isMadeBy(y, {x}, [&](const Arguments& a) { return meanAxes(a[0], axes); }))
    return std::nullopt;
  return Layer{"ReduceMean", {x}, {{"axes", Dims(axes.begin(), axes.end())}}};
}

std::optional<Layer> asArgMax(Value y) {
  const Value x = follow(y, {0, 0, 0, 0});
  const Axes axes = changedAxes(x, y);
  if (y->op != Op::Reduce || axes.size() != 1 || x->dtype != DType::F32 ||
      !isMadeBy(y, {x}, [&](const Arguments& a) { return argExtremum(Op::Max, a[0], axes[0]); }))
    return std::nullopt;
  return Layer{"ArgMax", {x}, {{"axis", static_cast<int64_t>(axes[0])}}, DType::I64};
}

std::optional<Layer> asResize(Value y, Value x, bool isLinear) {
  constexpr size_t kMostAxes = kFirstSpatialAxis + 3;
  const Axes axes = changedAxes(x, y);
  if (axes.empty() || axes.front() < kFirstSpatialAxis || y->rank() > kMostAxes)
    return std::nullopt;
  Dims scales(y->rank(), 1);
  for (const size_t axis : axes) {
    const std::optional<Extent> scale = exactQuotient(y->shape[axis], x->shape[axis]);
    scales[axis] = scale && scale->isFixed() ? scale->fixed() : 1;
  }
  if (!isMadeBy(y, {x}, [&](const Arguments& standIns) {
        return (isLinear ? upsampleLinear : upsampleNearest)(standIns[0], scales);
      }))
    return std::nullopt;
  Layer layer{"Resize", {x, Value(), Literal(DType::F32, {scales.begin(), scales.end()})}};
  if (isLinear)
    layer.attributes = {{"mode", "linear"}};
  else
    layer.attributes = {{"coordinate_transformation_mode", "asymmetric"},
                        {"nearest_mode", "floor"}};
  return layer;
}

std::optional<Layer> asUpsampling(Value y) {
  if (y->op != Op::Reshape)
    return std::nullopt;
  std::optional<Layer> layer = asResize(y, follow(y, {0, 0}), /*isLinear=*/false);
  // Interpolation takes one axis after another.
  for (Value x = y; const Value withEdges = follow(x, {0, 0, 0, 0});) {
    x = withEdges->operands.size() == 3 ? withEdges->operands[1] : follow(withEdges, {0, 0});
    std::optional<Layer> longer = asResize(y, x, /*isLinear=*/true);
    if (!longer)
      break;
    layer = std::move(longer);
  }
  return layer;
}

/// These are a node or two, whose meaning is plain.
std::optional<Layer> asRectifier(Value y) {
  const std::optional<double> bound = scalarOf(follow(y, {1}));
  if (y->op == Op::Max && bound == 0)
    return Layer{"Relu", {y->operands[0]}};
  if (y->op == Op::Min && bound && y->operands[0]->op == Op::Max && scalarOf(follow(y, {0, 1})))
    return Layer{"Clip", {follow(y, {0, 0}), follow(y, {0, 1}), y->operands[1]}};
  const std::optional<double> slope = scalarOf(follow(y, {2, 1}));
  if (slope && isMadeBy(y, {y->operands[1]}, [&](const Arguments& x) {
        return select(less(0, x[0]), x[0], x[0] * *slope);
      }))
    return Layer{"LeakyRelu", {y->operands[1]}, {{"alpha", static_cast<float>(*slope)}}};
  return std::nullopt;
}

} // namespace

std::optional<Layer> layerEndingIn(Value y) {
  constexpr std::array kOnFloats = {asLayerWithBias, asConv,    asConvTranspose, asGemm,
                                    asGlobalPool,    asMean,    asPool,          asBatchNorm,
                                    asLayerNorm,     asSoftmax, asUpsampling,    asRectifier};
  if (y->dtype != DType::F32)
    return asArgMax(y);
  for (const auto recognise : kOnFloats)
    if (std::optional<Layer> layer = recognise(y))
      return layer;
  return std::nullopt;
}

} // namespace nnc::exporting
