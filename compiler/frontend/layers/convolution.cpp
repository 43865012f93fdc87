#include "frontend/layers/convolution.h"

#include "frontend/layers/shape.h"
#include "graph/access.h"
#include "graph/adjoint.h"
#include "graph/build.h"
#include "graph/sizes.h"
#include "support/error.h"

namespace nnc {
namespace {

/// A convolution as a contraction.
struct Contraction {
  IndexMap input;
  IndexMap weight;
  /// [N, out, positions...], or [N, groups, out / groups, positions...].
  Shape shape;
  /// [in / groups, kernel...], or just the kernel for a depthwise convolution.
  Shape reduction;
};

Contraction describe(const Extent& samples, const Shape& positions, const Dims& weight,
                     const Window& window, int64_t groups) {
  const int64_t outPerGroup = weight[0] / groups;
  const int64_t inPerGroup = weight[1];
  const bool depthwise = groups > 1 && inPerGroup == 1 && outPerGroup == 1;
  const bool splitsGroups = groups > 1 && !depthwise;

  const Shape channels = splitsGroups ? Shape{groups, outPerGroup} : Shape{weight[0]};
  const Shape shape = joined(joined({samples}, channels), positions);
  const Shape summedChannels = depthwise ? Shape{} : Shape{inPerGroup};
  const size_t firstTap = shape.size() + summedChannels.size();

  const Affine group = groups > 1 ? Affine::variable(1) : 0;
  const Affine out = depthwise ? 0 : Affine::variable(channels.size());
  const Affine in = depthwise ? 0 : Affine::variable(shape.size());
  return {.input = joined({Affine::variable(0), group * inPerGroup + in},
                          windowIndices(window, 1 + channels.size(), firstTap)),
          .weight = joined({group * outPerGroup + out, in}, variables(window.size(), firstTap)),
          .shape = shape,
          .reduction = joined(summedChannels, kernelOf(window))};
}

void checkKernel(Value x, Value weight, const Window& window) {
  checkWindow(x->shape, window);
  if (weight->rank() != x->rank() || !isFixed(weight->shape) ||
      spaceOf(weight->shape) != kernelOf(window))
    fail("weights of shape {} do not hold a {} kernel for the input {}", toString(weight->shape),
         toString(kernelOf(window)), toString(x->shape));
}

Value withChannels(Value x, Value weight, const Extent& expected) {
  if (!requireEqual(*x->graph, x->shape[1], expected))
    fail("weights of shape {} need {} channels, but the input is {}", toString(weight->shape),
         toString(expected), toString(x->shape));
  return slice(x, 1, 0, expected);
}

Value addBias(Value y, Value bias) {
  return bias ? y + perChannel(bias, y) : y;
}

} // namespace

void checkGroups(int64_t inChannels, int64_t outChannels, int64_t groups) {
  if (groups < 1 || inChannels % groups != 0 || outChannels % groups != 0)
    fail("{} input and {} output channels do not divide into {} groups", inChannels, outChannels,
         groups);
}

Value convolution(Value x, Value weight, Value bias, const Window& window, int64_t groups) {
  checkKernel(x, weight, window);
  const Dims filters = fixed(weight->shape);
  checkGroups(x->shape[1].isFixed() ? channelsOf(x) : groups, filters[0], groups);
  const Shape positions = windowCounts(x->shape, window);
  const auto [input, sliding] =
      withFixedPadding(withChannels(x, weight, filters[1] * groups), window, 0);
  const Contraction form = describe(x->shape[0], positions, filters, sliding, groups);
  const Value y = contract(input, form.input, weight, form.weight, form.shape, form.reduction);
  return addBias(reshape(y, joined({x->shape[0], weight->shape[0]}, positions)), bias);
}

Value transposedConvolution(Value x, Value weight, Value bias, const Window& window,
                            int64_t groups) {
  checkKernel(x, weight, window);
  x = withChannels(x, weight, weight->shape[0]);
  checkGroups(channelsOf(x), groups, groups);
  Shape shape = {x->shape[0], weight->shape[1] * groups};
  for (const WindowAxis& axis : window) {
    const Extent uncropped = (x->shape[shape.size()] - 1) * axis.stride + axis.reach();
    shape.push_back(uncropped - axis.pad.before - axis.pad.after);
    if (isAlwaysAtMost(shape.back(), 0))
      fail("the padding crops all {} elements that {} gives along axis {}", toString(uncropped),
           toString(x->shape), shape.size() - 1);
  }
  const Contraction form =
      describe(x->shape[0], spaceOf(x->shape), fixed(weight->shape), window, groups);
  const Value seed = reshape(x, form.shape);
  return addBias(transposedContract(shape, form.input, weight, form.weight, form.reduction, seed),
                 bias);
}

Value locallyConnected(Value x, Value weight, Value bias, const Window& window) {
  const Shape filter = joined({weight->shape[0], x->shape[1]}, kernelOf(window));
  const Contraction form =
      describe(x->shape[0], windowCounts(x->shape, window), fixed(filter), window, 1);
  const IndexMap allButSample = variables(form.shape.size() + form.reduction.size() - 1, 1);
  const Value y = contract(x, form.input, weight, allButSample, form.shape, form.reduction);
  return bias ? y + bias : y;
}

Value foldWindows(Value columns, const Shape& space, const Window& window) {
  const Shape kernel = kernelOf(window);
  const Shape positions = windowCounts(joined({1, 1}, space), window);
  const std::optional<Extent> channels =
      columns->rank() == 3 ? exactQuotient(columns->shape[1], productOf(kernel)) : std::nullopt;
  if (!channels || !requireEqual(*columns->graph, columns->shape[2], productOf(positions)))
    fail("{} does not hold {} windows of {}", toString(columns->shape), toString(positions),
         toString(kernel));
  // It is the gradient of reading the windows.
  const Shape outer = {columns->shape[0], *channels};
  const Value image = broadcastTo(scalarLike(columns, 0), joined(outer, space));
  const IndexMap map =
      joined(variables(kFirstSpatialAxis), windowIndices(window, image->rank(), kFirstSpatialAxis));
  const Value windows = view(image, joined(joined(outer, kernel), positions), map);
  return viewGradient(windows, reshape(columns, windows->shape), 0);
}

} // namespace nnc
