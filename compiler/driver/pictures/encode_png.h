#pragma once

#include <png.h>
#include <string>

namespace nnc {

/// The bytes of a PNG file. `palette` is for a format that has one.
std::string encodePng(png_image image, const void* pixels, const void* palette = nullptr);

} // namespace nnc
