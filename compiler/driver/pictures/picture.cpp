#include "driver/pictures/picture.h"

#include "driver/pictures/encode_png.h"

#include <algorithm>

namespace nnc {
namespace {

struct Place {
  int64_t x = 0;
  int64_t y = 0;
};

void paste(const Picture& tile, Place corner, Picture& sheet) {
  for (int64_t y = 0; y < tile.height(); ++y)
    std::copy_n(&tile.at(0, y), tile.width(), &sheet.at(corner.x, corner.y + y));
}

} // namespace

Picture::Picture(int64_t width, int64_t height, Colour fill)
    : width_(width), height_(height), pixels_(width * height, fill) {}

Picture Picture::resized(int64_t width, int64_t height) const {
  Picture result(width, height);
  for (int64_t y = 0; y < height; ++y)
    for (int64_t x = 0; x < width; ++x)
      result.at(x, y) = at(x * width_ / width, y * height_ / height);
  return result;
}

std::string Picture::toPng() const {
  png_image image{};
  image.width = static_cast<png_uint_32>(width_);
  image.height = static_cast<png_uint_32>(height_);
  image.format = PNG_FORMAT_RGB;
  return encodePng(image, pixels_.data());
}

Picture arrange(std::span<const Picture> tiles, int64_t columns, int64_t gap, Colour fill) {
  std::vector<Place> corners;
  Place next;
  Place end;
  for (const Picture& tile : tiles) {
    corners.push_back(next);
    end = {std::max(end.x, next.x + tile.width()), std::max(end.y, next.y + tile.height())};
    next = std::ssize(corners) % columns == 0 ? Place{0, end.y + gap}
                                              : Place{next.x + tile.width() + gap, next.y};
  }
  Picture sheet(end.x, end.y, fill);
  for (size_t i = 0; i < tiles.size(); ++i)
    paste(tiles[i], corners[i], sheet);
  return sheet;
}

} // namespace nnc
