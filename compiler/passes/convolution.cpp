#include "passes/convolution.h"

#include "graph/access.h"
#include "graph/build.h"
#include "passes/analysis.h"

#include <algorithm>
#include <cstdlib>

namespace nnc {
namespace {

std::optional<SlidingWindow> windowAlong(Value node, size_t axis) {
  const Affine& index = node->maps[0][axis];
  if (index.terms().size() != 2)
    return std::nullopt;
  const auto [position, stride] = index.terms()[0];
  const auto [tap, step] = index.terms()[1];
  if (position >= node->rank() || tap < node->rank() || stride < 1 ||
      node->operands[0]->shape[axis].dependsOn(kBatchName) || dependsOn(node->maps[1], position) ||
      !dependsOn(node->maps[1], tap) || !isUsedOnce(node->maps[0], position) ||
      !isUsedOnce(node->maps[0], tap))
    return std::nullopt;
  return SlidingWindow{axis, position, tap, stride, std::abs(step), step < 0, index.constant()};
}

bool isPaddedOnOneSide(Value node, const SlidingWindow& window) {
  if (window.isFlipped) // A gradient or a transposed convolution: its phases are lopsided anyway.
    return false;
  const auto [before, after] = overhangOf(node, 0)[window.axis];
  // With equal padding on both sides, a stride can stop short of that at the end.
  return before == 0 ? after > 0 : after == 0 && before >= window.stride;
}

/// Whether the image has just channels and the axis of one window, after its axis of samples.
bool isOneDimensional(const Convolution& convolution) {
  const Shape& image = convolution.node->operands[0]->shape;
  const auto isLong = [](const Extent& extent) { return extent != 1; };
  const auto axisOf = [&](const SlidingWindow& window) { return image[window.axis]; };
  return std::ranges::count_if(convolution.windows, isLong, axisOf) == 1 &&
         std::count_if(image.begin() + 1, image.end(), isLong) <= 2;
}

/// An axis to be read at `stride * i + phase + offset`, for `extent` values of i.
struct PhasedAxis {
  size_t axis;
  int64_t stride;
  int64_t offset;
  Extent extent;
};

Value phasesAsChannels(Value x, size_t channelAxis, const std::vector<PhasedAxis>& phased) {
  Shape merged = x->shape;
  IndexMap map = joined(variables(channelAxis),
                        variables(x->rank() - channelAxis, channelAxis + phased.size()));
  Shape phases;
  for (const auto& [axis, stride, offset, extent] : phased) {
    map[axis] = map[axis] * stride + Affine::variable(channelAxis + phases.size()) + offset;
    merged[axis] = extent;
    phases.emplace_back(stride);
  }
  Shape split = merged;
  split.insert(split.begin() + static_cast<ptrdiff_t>(channelAxis), phases.begin(), phases.end());
  merged[channelAxis] = merged[channelAxis] * productOf(phases);
  return reshape(view(x, split, map), merged);
}

} // namespace

std::optional<Convolution> asConvolution(Value node) {
  if (node->op != Op::Contract)
    return std::nullopt;
  Convolution convolution{node, node};
  const Shape& image = node->operands[0]->shape;
  int64_t channels = 0;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    if (const std::optional<SlidingWindow> window = windowAlong(node, axis))
      convolution.windows.push_back(*window);
    else if (image[axis].isFixed() && image[axis].fixed() > channels)
      channels = image[convolution.channelAxis = axis].fixed();
  }
  int64_t columns = 1;
  for (size_t axis = 0; axis < node->rank(); ++axis)
    if (!dependsOn(node->maps[0], axis) && dependsOn(node->maps[1], axis) &&
        node->shape[axis].isFixed() && node->shape[axis].fixed() > columns)
      columns = node->shape[convolution.columns = axis].fixed();
  if (convolution.windows.empty() || channels == 0 || columns == 1)
    return std::nullopt;
  for (SlidingWindow& window : convolution.windows)
    window.mayBeCausal = isOneDimensional(convolution) || isPaddedOnOneSide(node, window);
  return convolution;
}

std::optional<Convolution> splitByPhase(const Convolution& convolution) {
  const Value node = convolution.node;
  const std::optional<size_t> channel = node->maps[0][convolution.channelAxis].asVariable();
  Value image = node->operands[0];
  if (!channel || *channel < node->rank() || !dependsOn(node->maps[1], *channel) ||
      !isUsedOnce(node->maps[0], *channel) ||
      node->domain()[*channel] != image->shape[convolution.channelAxis] ||
      std::ranges::any_of(
          convolution.windows,
          [&](const SlidingWindow& window) {
            const bool hasEmptyPhases = !isAlwaysAtMost(window.stride, node->domain()[window.tap]);
            // The taps are padded with zeros, which would meet later inputs.
            const bool looksAhead = window.mayBeCausal && window.stride > 1;
            return window.isFlipped || window.dilation != 1 || hasEmptyPhases || looksAhead;
          }))
    return std::nullopt;

  const PlainOperand weights = plainOperand(node, 1);
  Operation split = *node;
  split.maps[1] = weights.map;
  std::vector<PhasedAxis> ofImage;
  std::vector<PhasedAxis> ofWeights;
  Convolution result = convolution;
  for (SlidingWindow& window : result.windows) {
    Extent& taps = split.reduction[window.tap - node->rank()];
    taps = ceilDiv(taps, window.stride);
    Extent& channels = split.reduction[*channel - node->rank()];
    channels = channels * window.stride;
    split.maps[0][window.axis] = Affine::variable(window.position) + Affine::variable(window.tap);
    ofImage.push_back(
        {window.axis, window.stride, window.offset, node->shape[window.position] + taps - 1});
    ofWeights.push_back({weights.axisOf(window.tap), window.stride, 0, taps});
    window.stride = 1;
    window.offset = 0;
  }
  if (image->kind() == OpKind::Source) // Only a copy can have the halo that spares the tests.
    image = stored(copyOf(image), Storage::Memory);
  result.direct = node->graph->add(*node, {image, node->operands[1]});
  result.node = node->graph->add(
      split, {phasesAsChannels(image, convolution.channelAxis, ofImage),
              phasesAsChannels(weights.tensor, weights.axisOf(*channel), ofWeights)});
  return result;
}

} // namespace nnc
