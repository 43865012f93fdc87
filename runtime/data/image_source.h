#pragma once

#include "data/array.h"
#include "data/source.h"

#include <vector>

namespace nnc::data {

/// PNG and JPEG files, turned upright, resized to cover the tensor and cropped at the center.
/// With `cache`, a set that is small enough stays in memory once it is decoded.
SourcePtr imageFilesSource(const std::string& path, std::vector<std::string> files,
                           const nnc_tensor& tensor, bool cache);

/// An array of [samples, height, width] grey bytes, fitted to the tensor in the same way.
SourcePtr greyImagesSource(Array array, const nnc_tensor& tensor);

} // namespace nnc::data
