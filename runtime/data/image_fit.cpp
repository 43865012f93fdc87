#include "data/image_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

namespace nnc::data {
namespace {

/// How upright coordinates find a stored pixel: mirrored first, then transposed.
struct Orientation {
  bool mirrorX;
  bool mirrorY;
  bool transpose;
};

constexpr Orientation kExifOrientations[] = {
    {false, false, false}, {true, false, false}, {true, true, false}, {false, true, false},
    {false, false, true},  {true, false, true},  {true, true, true},  {false, true, true}};

/// The stored pixels that make each kept pixel, along one axis. Only what survives the crop is
/// resized, so the work does not grow with how long and thin an image is.
class Axis {
public:
  struct Window {
    size_t first;
    size_t count;
    size_t firstWeight;
  };

  /// `stride` is the distance between kept pixels in the result.
  Axis(size_t stored, size_t scaled, size_t kept, bool mirror, size_t stride, Resampling resampling)
      : stride_(stride) {
    // Halves round to even, as in torchvision's CenterCrop.
    const auto margin = static_cast<size_t>(std::nearbyint(static_cast<double>(scaled - kept) / 2));
    for (size_t i = margin; i < margin + kept; ++i)
      if (const size_t position = mirror ? scaled - 1 - i : i; resampling == Resampling::Nearest)
        addNearest(stored, scaled, position);
      else
        addWindow(stored, scaled, position);
  }

  size_t stride() const { return stride_; }
  const std::vector<Window>& windows() const { return windows_; }
  std::span<const float> weights(const Window& window) const {
    return {&weights_[window.firstWeight], window.count};
  }
  /// The stored pixels that any window covers.
  size_t begin() const { return std::min(windows_.front().first, windows_.back().first); }
  size_t end() const { return std::max(endOf(windows_.front()), endOf(windows_.back())); }

private:
  static size_t endOf(const Window& window) { return window.first + window.count; }

  void addNearest(size_t stored, size_t scaled, size_t position) {
    windows_.push_back({(2 * position + 1) * stored / (2 * scaled), 1, weights_.size()});
    weights_.push_back(1);
  }

  /// A triangle that reaches one pixel either way, stored or scaled, whichever is larger.
  void addWindow(size_t stored, size_t scaled, size_t position) {
    const double scale = static_cast<double>(stored) / static_cast<double>(scaled);
    const double reach = std::max(scale, 1.0);
    const double center = (static_cast<double>(position) + 0.5) * scale - 0.5;
    const auto first = static_cast<size_t>(std::max(std::floor(center - reach) + 1, 0.0));
    const size_t end = std::min(static_cast<size_t>(std::ceil(center + reach)), stored);
    const auto height = [&](size_t i) { return reach - std::abs(static_cast<double>(i) - center); };
    double sum = 0;
    for (size_t i = first; i < end; ++i)
      sum += height(i);
    windows_.push_back({first, end - first, weights_.size()});
    for (size_t i = first; i < end; ++i)
      weights_.push_back(static_cast<float>(height(i) / sum));
  }

  size_t stride_;
  std::vector<Window> windows_;
  std::vector<float> weights_;
};

template <typename Sample>
void blendRows(const Sample* row, size_t rowSize, std::span<const float> weights,
               std::span<float> blend) {
  std::ranges::fill(blend, 0.0F);
  for (size_t y = 0; y < weights.size(); ++y) {
    const float weight = weights[y];
    for (size_t i = 0; i < blend.size(); ++i)
      blend[i] += weight * static_cast<float>(row[y * rowSize + i]);
  }
}

/// Makes one row of the result from `blend`, which starts at `columns.begin()`.
template <size_t Channels>
void blendColumns(const float* blend, const Axis& columns, float white, ImageShape shape,
                  float* values) {
  const size_t area = shape.height * shape.width;
  const size_t begin = columns.begin();
  size_t at = 0;
  for (const Axis::Window& window : columns.windows()) {
    std::array<float, 3> sum{};
    const float* source = blend + (window.first - begin) * Channels;
    for (const float weight : columns.weights(window)) {
      sum[0] += weight * source[0];
      if constexpr (Channels == 3) {
        sum[1] += weight * source[1];
        sum[2] += weight * source[2];
      }
      source += Channels;
    }
    if constexpr (Channels == 1)
      sum[1] = sum[2] = sum[0];
    else if (shape.channels == 1)
      sum[0] = 0.299F * sum[0] + 0.587F * sum[1] + 0.114F * sum[2]; // ITU-R BT.601 luma

    const auto unit = [&](float value) { return std::min(value / white, 1.0F); };
    values[at] = unit(sum[0]);
    if (shape.channels == 3) {
      values[at + area] = unit(sum[1]);
      values[at + 2 * area] = unit(sum[2]);
    }
    at += columns.stride();
  }
}

/// Rows are blended first: that step sees every stored pixel, and it is the one that vectorizes.
template <typename Sample>
void resample(const Image& image, const Sample* samples, const Axis& rows, const Axis& columns,
              ImageShape shape, float* values) {
  const size_t rowSize = image.width * image.channels;
  std::vector<float> blend((columns.end() - columns.begin()) * image.channels);
  size_t at = 0;
  for (const Axis::Window& window : rows.windows()) {
    blendRows(samples + window.first * rowSize + columns.begin() * image.channels, rowSize,
              rows.weights(window), blend);
    (image.channels == 1 ? blendColumns<1> : blendColumns<3>)(blend.data(), columns,
                                                              std::numeric_limits<Sample>::max(),
                                                              shape, values + at);
    at += rows.stride();
  }
}

} // namespace

ImageShape uprightShape(const Image& image) {
  return kExifOrientations[image.orientation - 1].transpose
             ? ImageShape{image.channels, image.width, image.height}
             : ImageShape{image.channels, image.height, image.width};
}

void fitImage(const Image& image, ImageShape shape, float* values, Resampling resampling) {
  const Orientation turn = kExifOrientations[image.orientation - 1];
  const auto [channels, height, width] = uprightShape(image);
  const Axis across(width, std::max(shape.width, width * shape.height / height), shape.width,
                    turn.mirrorX, 1, resampling);
  const Axis down(height, std::max(shape.height, height * shape.width / width), shape.height,
                  turn.mirrorY, shape.width, resampling);
  std::visit(
      [&](const auto* samples) {
        resample(image, samples, turn.transpose ? across : down, turn.transpose ? down : across,
                 shape, values);
      },
      image.samples);
}

} // namespace nnc::data
