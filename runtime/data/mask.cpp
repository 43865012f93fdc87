#include "data/mask.h"

#include "data/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <span>
#include <vector>

namespace nnc::data {
namespace {

/// A PNG file's stored number for each pixel.
class Mask {
public:
  explicit Mask(const File& file) : image_(decodeMask(file)) {
    std::visit([&](const auto* samples) { keepFirstChannel(samples); }, image_.samples);
    if (isTransparent_ && !hasColor_ && hasTwoLevels())
      fail("{} has transparent pixels, whose class is unclear; save the mask without transparency",
           file.path);
  }

  bool hasColor() const { return hasColor_; }
  uint16_t largest() const { return std::ranges::max(levels_); }
  bool hasTwoColors() const { return hasColor_ && colors_.size() == 2; }
  /// An array of 0 and 255 is often saved with 16 bits.
  bool isBlackAndWhite() const {
    const uint16_t white = largest() == UINT8_MAX ? UINT8_MAX : white_;
    return std::ranges::all_of(levels_, [&](uint16_t x) { return x == 0 || x == white; });
  }
  bool hasTwoLevels() const { return largest() <= 1 || isBlackAndWhite(); }

  /// No value will exceed `most`.
  void fit(ImageShape shape, float most, float* values) const {
    fitImage({image_.width, image_.height, 1, levels_.data(), image_.orientation}, shape, values,
             Resampling::Nearest);
    for (float& value : std::span(values, shape.height * shape.width))
      value = std::min(std::rint(value * UINT16_MAX), most);
  }

private:
  template <typename Sample>
  void keepFirstChannel(const Sample* pixel) {
    const size_t channels = image_.channels;
    white_ = std::numeric_limits<Sample>::max();
    levels_.resize(image_.width * image_.height);
    for (uint16_t& level : levels_) {
      level = pixel[0];
      hasColor_ |= channels >= 3 && (pixel[1] != level || pixel[2] != level);
      isTransparent_ |= channels % 2 == 0 && pixel[channels - 1] != white_;
      if (channels >= 3 && colors_.size() <= 2)
        colors_.insert({pixel[0], pixel[1], pixel[2]});
      pixel += channels;
    }
  }

  Image image_;
  std::vector<uint16_t> levels_;
  /// The first three that differ.
  std::set<std::array<uint16_t, 3>> colors_;
  uint16_t white_ = 0;
  bool hasColor_ = false;
  bool isTransparent_ = false;
};

} // namespace

void readClassMask(const File& file, size_t classes, ImageShape shape, float* values) {
  if (file.format != Format::Png)
    fail("{} is not a PNG image, which a mask must be to keep its classes exact", file.path);
  const Mask mask(file);
  if (mask.hasColor())
    fail("{} has colors, but a mask holds the number of each pixel's class; save it as grey or "
         "with a palette",
         file.path);
  if (mask.largest() >= classes && (classes != 2 || !mask.isBlackAndWhite()))
    fail("{} has the class {}, but the net has {} classes, 0 to {}", file.path, mask.largest(),
         classes, classes - 1);
  mask.fit(shape, static_cast<float>(classes - 1), values);
}

void readBinaryMask(const File& file, ImageShape shape, float* values) {
  // A photograph is seldom as dark as this, and a mask seldom has more classes.
  constexpr uint16_t kFewClasses = 8;
  if (file.format == Format::Png) {
    const Mask mask(file);
    if (!mask.hasColor() && mask.hasTwoLevels()) {
      mask.fit(shape, 1, values);
      return;
    }
    if (mask.hasTwoColors())
      fail("{} has two colors, so it is unclear which marks the positive class; save the mask in "
           "black and white",
           file.path);
    if (!mask.hasColor() && mask.largest() < kFewClasses)
      fail("{} has the class {}, but a binary mask has 0 and 1, or 0 and 255; for more classes, "
           "use cross_entropy",
           file.path, mask.largest());
  }
  fitImage(decodeImage(file), shape, values);
}

} // namespace nnc::data
