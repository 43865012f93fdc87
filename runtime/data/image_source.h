#pragma once

#include "data/array.h"
#include "data/source.h"

#include <vector>

namespace nnc::data {

/// PNG and JPEG files, turned upright, resized to cover the tensor and cropped at the center.
/// With `cache`, a set that is small enough stays in memory once it is decoded. `white` is the
/// value of a white pixel in a floating-point tensor.
SourcePtr imageFilesSource(const std::string& path, std::vector<std::string> files,
                           const nnc_tensor& tensor, bool cache, float white);

/// An array of [samples, height, width] grey bytes, fitted to the tensor in the same way.
SourcePtr greyImagesSource(Array array, const nnc_tensor& tensor, float white);

/// Image files as the classes of each pixel, for a label of `ImageLayout::ofMask` with one channel.
SourcePtr maskFilesSource(const std::string& path, std::vector<std::string> files,
                          const nnc_label& label, size_t classes, bool cache);

} // namespace nnc::data
