#pragma once

#include "data/image_fit.h"

#include <nnc/abi.h>

#include <optional>
#include <span>

namespace nnc::data {

/// How one sample of a tensor holds an image. Images are decoded and augmented as planes of floats.
struct ImageLayout {
  ImageShape shape;
  bool hasChannelsLast = false;
  int32_t type = NNC_FLOAT32;

  /// A tensor is an image if its shape is [channels, height, width] or [height, width, 1 or 3],
  /// after any leading ones, and its elements are uint8 or floating-point.
  static std::optional<ImageLayout> of(const nnc_tensor& tensor);

  /// Of a label that has a class, or a binary answer, for each pixel.
  static std::optional<ImageLayout> ofMask(const nnc_label& label);

  size_t size() const { return shape.channels * shape.height * shape.width; }
  /// Whether the elements are the planes already.
  bool isPlanes() const { return type == NNC_FLOAT32 && !hasChannelsLast; }

  // For uint8, 0 to 255 stand for 0 to 1.
  void toPlanes(const void* elements, float* planes) const;
  void fromPlanes(const float* planes, void* elements) const;
};

/// Where the height is among the axes of an image; the width comes next. An extent that is still to
/// be chosen is 0.
std::optional<size_t> heightAxisOf(std::span<const int64_t> shape);

} // namespace nnc::data
