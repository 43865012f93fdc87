#pragma once

#include "data/image_fit.h"

/// Segmentation masks: images whose pixels stand for classes. They are turned and cropped as
/// `fitImage` does it, but each value comes from the nearest pixel.
namespace nnc::data {

/// A class is a grey level or a palette's index. Of two classes, the second may also be white.
void readClassMask(const File& file, size_t classes, ImageShape shape, float* values);

/// A mask has 0 and 1, or black and white; one in two other colors is refused. Any other image
/// gives its brightness, from 0 to 1.
void readBinaryMask(const File& file, ImageShape shape, float* values);

} // namespace nnc::data
