#pragma once

#include "data/image.h"

namespace nnc::data {

struct ImageShape {
  size_t channels;
  size_t height;
  size_t width;
};

/// As large as the image is when upright.
ImageShape uprightShape(const Image& image);

enum class Resampling { Bilinear, Nearest };

/// Writes the image as planes of 0..1: upright, resized to cover `shape`, cropped at the center,
/// and grey or RGB. The result is that of torchvision's Resize and CenterCrop.
void fitImage(const Image& image, ImageShape shape, float* values,
              Resampling resampling = Resampling::Bilinear);

} // namespace nnc::data
