#include "driver/pictures/tiles.h"

#include "support/arithmetic.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace nnc {
namespace {

constexpr Colour kMosaicLines = {51, 65, 105};
/// A peak is this many times the root mean square of the values that are not zero.
constexpr double kPeak = 6;

constexpr int64_t kGap = 2;
constexpr int64_t kMaxZoom = 16;
/// Tiles are enlarged only while their band stays this low.
constexpr int64_t kUsualBandHeight = 320;
constexpr int64_t kMaxBandSide = 1024;
/// Keeps a single row of values visible.
constexpr int64_t kMinTileHeight = 8;

/// From three matrices of one shape.
Picture planeOf(const std::array<TensorView, 3>& channels, Shading shading) {
  Picture plane(channels[0].shape[1], channels[0].shape[0]);
  for (int64_t y = 0; y < plane.height(); ++y)
    for (int64_t x = 0; x < plane.width(); ++x)
      for (size_t c = 0; c < channels.size(); ++c)
        plane.at(x, y)[c] = shading(channels[c].data[y * plane.width() + x]);
  return plane;
}

Picture mosaicOf(const TensorView& tensor, Shading shading) {
  const int64_t height = tensor.shape.end()[-2];
  const int64_t width = tensor.shape.back();
  const int64_t count = elementCount(tensor.shape) / (height * width);
  const TensorView stack{{count, height, width}, tensor.data};
  std::vector<Picture> planes;
  planes.reserve(count);
  for (int64_t i = 0; i < count; ++i)
    planes.push_back(tileOf(stack[i], shading));
  return arrange(planes, std::lround(std::ceil(std::sqrt(count))), height * width == 1 ? 0 : 1,
                 kMosaicLines);
}

int64_t howManyFit(int64_t side) {
  return (kMaxBandSide + kGap) / (side + kGap);
}

int64_t zoomFor(const Picture& tile, int64_t count) {
  for (int64_t zoom = kMaxZoom; zoom > 1; --zoom) {
    const int64_t columns = howManyFit(tile.width() * zoom);
    if (columns > 0 && ceilDiv(count, columns) * (tile.height() * zoom + kGap) <= kUsualBandHeight)
      return zoom;
  }
  return 1;
}

} // namespace

TensorView TensorView::operator[](int64_t index) const {
  const Dims inner(shape.begin() + 1, shape.end());
  return {inner, data + index * elementCount(inner)};
}

Dims sampleShapeOf(const Shape& shape) {
  const Dims sample = fixed({shape.begin() + (isBatched(shape) ? 1 : 0), shape.end()});
  return sample.empty() ? Dims{1} : sample;
}

Shading Shading::aroundZero(const TensorView& tensor) {
  const Shading range = fullRange(tensor);
  const double largest = std::max({-range.black, range.white, DBL_MIN});
  return {-largest, largest};
}

Shading Shading::aroundZeroWithoutPeaks(const TensorView& tensor) {
  double squares = 0;
  double count = 0;
  for (const double value : tensor.values()) {
    squares += value * value;
    count += value != 0 ? 1 : 0;
  }
  const Shading whole = aroundZero(tensor);
  const double peak = count == 0 ? whole.white : kPeak * std::sqrt(squares / count);
  return peak < whole.white ? Shading{-peak, peak} : whole;
}

Shading Shading::fullRange(const TensorView& tensor) {
  const auto [least, greatest] = std::ranges::minmax(tensor.values());
  return {least, greatest};
}

uint8_t Shading::operator()(float value) const {
  const double fraction = white == black ? 0 : (value - black) / (white - black);
  return static_cast<uint8_t>(std::lround(std::clamp(fraction, 0.0, 1.0) * UINT8_MAX));
}

Picture tileOf(const TensorView& tensor, Shading shading) {
  if (tensor.shape.size() < 2)
    return tileOf({{1, elementCount(tensor.shape)}, tensor.data}, shading);
  if (tensor.shape.size() == 2)
    return planeOf({tensor, tensor, tensor}, shading);
  if (tensor.shape.size() == 3 && tensor.shape[0] == 3)
    return planeOf({tensor[0], tensor[1], tensor[2]}, shading);
  return mosaicOf(tensor, shading);
}

Band bandOf(int64_t count, const std::function<Picture(int64_t)>& drawTile) {
  const Picture first = drawTile(0);
  const int64_t zoom = zoomFor(first, count);
  const int64_t width = std::min(first.width() * zoom, kMaxBandSide);
  const int64_t height = std::clamp(first.height() * zoom, kMinTileHeight, kMaxBandSide);
  count = std::min(count, howManyFit(width) * howManyFit(height));
  std::vector<Picture> tiles = {first.resized(width, height)};
  for (int64_t i = 1; i < count; ++i)
    tiles.push_back(drawTile(i).resized(width, height));
  return {arrange(tiles, howManyFit(width), kGap), count};
}

} // namespace nnc
