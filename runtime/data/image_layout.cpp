#include "data/image_layout.h"

#include "data/elements.h"
#include "data/pixel_scale.h"
#include "data/source.h"

#include <algorithm>
#include <cmath>

namespace nnc::data {
namespace {

/// Calls `visit(position in the planes, position in the tensor)` for each element.
template <typename Visit>
void forEachElement(const ImageLayout& layout, Visit visit) {
  const size_t channels = layout.shape.channels;
  const size_t area = layout.shape.height * layout.shape.width;
  for (size_t channel = 0; channel < channels; ++channel)
    for (size_t pixel = 0; pixel < area; ++pixel)
      visit(channel * area + pixel,
            layout.hasChannelsLast ? pixel * channels + channel : channel * area + pixel);
}

} // namespace

std::optional<size_t> heightAxisOf(std::span<const int64_t> shape) {
  if (shape.size() < 3 ||
      std::ranges::any_of(shape.first(shape.size() - 3), [](int64_t x) { return x != 1; }))
    return std::nullopt;
  const auto isGreyOrRgb = [](int64_t channels) { return channels == 1 || channels == 3; };
  const size_t first = shape.size() - 3;
  return !isGreyOrRgb(shape[first]) && isGreyOrRgb(shape.back()) ? first : first + 1;
}

std::optional<ImageLayout> ImageLayout::of(const nnc_tensor& tensor) {
  const std::span dims = shapeOf(tensor);
  const std::optional<size_t> height = heightAxisOf(dims);
  if (!height || (tensor.type != NNC_UINT8 && !isFloat(tensor.type)))
    return std::nullopt;
  const bool hasChannelsLast = *height + 3 == dims.size();
  const auto extent = [&](size_t axis) { return static_cast<size_t>(dims[axis]); };
  return ImageLayout{
      {extent(hasChannelsLast ? *height + 2 : *height - 1), extent(*height), extent(*height + 1)},
      hasChannelsLast,
      tensor.type};
}

std::optional<ImageLayout> ImageLayout::ofMask(const nnc_label& label) {
  const std::span dims = shapeOf(label.tensor);
  if (label.kind != NNC_LABEL_VALUES && dims.size() == 2)
    return ImageLayout{{1, static_cast<size_t>(dims[0]), static_cast<size_t>(dims[1])}};
  return label.kind == NNC_LABEL_BINARY ? of(label.tensor) : std::nullopt;
}

void ImageLayout::toPlanes(const void* elements, float* planes) const {
  forEachElement(*this, [&](size_t inPlanes, size_t inTensor) {
    planes[inPlanes] =
        type == NNC_UINT8
            ? static_cast<float>(static_cast<const uint8_t*>(elements)[inTensor]) / kWhiteByte
            : static_cast<float>(loadElement(type, elements, inTensor));
  });
}

void ImageLayout::fromPlanes(const float* planes, void* elements) const {
  forEachElement(*this, [&](size_t inPlanes, size_t inTensor) {
    const float value = planes[inPlanes];
    if (type == NNC_UINT8)
      static_cast<uint8_t*>(elements)[inTensor] =
          static_cast<uint8_t>(std::rint(std::clamp(value, 0.0F, 1.0F) * kWhiteByte));
    else
      storeElement(type, value, elements, inTensor);
  });
}

} // namespace nnc::data
