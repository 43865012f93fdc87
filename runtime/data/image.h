#pragma once

#include "data/file.h"

#include <cstdint>
#include <variant>

namespace nnc::data {

/// Grey or RGB pixels, row by row, with the channels interleaved.
struct Image {
  size_t width;
  size_t height;
  size_t channels;
  std::variant<const uint8_t*, const uint16_t*> samples;
  int orientation = 1; ///< EXIF's code for how the stored rows are turned and mirrored.
  std::shared_ptr<const void> storage;
};

/// Decodes a PNG or JPEG file. What is transparent shows white.
Image decodeImage(const File& file);

/// Decodes a PNG file whose pixels stand for classes, to the numbers that it stores: a palette's
/// indices in place of its colors, unless those are just white and then black. Any alpha channel
/// comes last.
Image decodeMask(const File& file);

} // namespace nnc::data
