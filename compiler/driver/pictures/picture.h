#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace nnc {

/// Red, green and blue.
using Colour = std::array<uint8_t, 3>;

/// Tinted, so that no grey tile has it.
inline constexpr Colour kBackground = {226, 232, 240};

class Picture {
public:
  Picture(int64_t width, int64_t height, Colour fill = kBackground);

  int64_t width() const { return width_; }
  int64_t height() const { return height_; }
  Colour& at(int64_t x, int64_t y) { return pixels_[y * width_ + x]; }
  const Colour& at(int64_t x, int64_t y) const { return pixels_[y * width_ + x]; }

  /// Each pixel is the nearest one of this picture.
  Picture resized(int64_t width, int64_t height) const;
  /// The bytes of a PNG file.
  std::string toPng() const;

private:
  int64_t width_;
  int64_t height_;
  std::vector<Colour> pixels_;
};

/// The tiles row by row, `gap` pixels apart. Each row is as high as its highest tile.
Picture arrange(std::span<const Picture> tiles, int64_t columns, int64_t gap,
                Colour fill = kBackground);

} // namespace nnc
