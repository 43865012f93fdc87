#include "data/augment.h"

#include "data/error.h"
#include "data/image_layout.h"
#include "data/vocabulary.h"
#include "runtime/random.h"
#include "runtime/tensors.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nnc::data {
namespace {

using runtime::Random;
using ColorAxes = Augmenter::ColorAxes;

constexpr float kPi = std::numbers::pi_v<float>;
constexpr float kMaxAngle = 15 * kPi / 180;
constexpr size_t kSidesPerShift = 8;
constexpr float kColorStrength = 0.1F;

bool isGeometric(Augmentations augmentations) {
  return augmentations.crop || augmentations.flip || augmentations.rotate;
}

bool staysTrueWhenMoved(const nnc_label& label) {
  return (label.kind == NNC_LABEL_CLASS && label.tensor.size == 1) ||
         (label.kind == NNC_LABEL_BINARY && label.tensor.rank <= 1);
}

/// Whether it is a mask that can move with the images, which must all have its height and width.
bool isMaskOf(const nnc_label& label, std::span<const nnc_tensor> inputs) {
  const auto mask = ImageLayout::ofMask(label);
  return mask && std::ranges::all_of(inputs, [&](const nnc_tensor& input) {
           const auto image = ImageLayout::of(input);
           return !image || (image->shape.height == mask->shape.height &&
                             image->shape.width == mask->shape.width);
         });
}

/// Calls `visit` with each pixel of an evenly spread sample of the images.
template <typename Visit>
void forSampledPixels(const Dataset& data, size_t input, Visit visit) {
  constexpr size_t kMaxImages = 256;
  const size_t area = data.inputs()[input].size / 3;
  const size_t images = std::min(kMaxImages, data.size());
  const ImageLayout layout = *ImageLayout::of(data.inputs()[input]);
  std::vector<float> planes(layout.size());
  Batch batch;
  for (size_t i = 0; i < images; ++i) {
    const size_t sample = i * data.size() / images;
    data.read({&sample, 1}, batch);
    layout.toPlanes(batch.tensors()[input], planes.data());
    for (size_t at = 0; at < area; ++at)
      visit(std::array<double, 3>{planes[at], planes[area + at], planes[2 * area + at]});
  }
}

/// Normal steps along the principal components, each scaled by its spread, are one normal step
/// with the colors' covariance. Any square root of that gives it, and Cholesky's is the simplest.
ColorAxes measureColorAxes(const Dataset& data, size_t input) {
  double count = 0;
  double sums[3] = {};
  double products[3][3] = {};
  forSampledPixels(data, input, [&](const std::array<double, 3>& pixel) {
    ++count;
    for (size_t i = 0; i < 3; ++i) {
      sums[i] += pixel[i];
      for (size_t j = 0; j <= i; ++j)
        products[i][j] += pixel[i] * pixel[j];
    }
  });

  ColorAxes root{};
  for (size_t i = 0; i < 3; ++i)
    for (size_t j = 0; j <= i; ++j) {
      double rest = (products[i][j] - sums[i] * sums[j] / count) / count;
      for (size_t k = 0; k < j; ++k)
        rest -= static_cast<double>(root[i][k]) * root[j][k];
      if (i == j)
        root[i][i] = static_cast<float>(std::sqrt(std::max(rest, 0.0)));
      else if (root[j][j] > 1e-3F * root[0][0]) // Grey images leave only rounding here.
        root[i][j] = static_cast<float>(rest / root[j][j]);
    }
  return root;
}

float normal(Random& random) {
  const float radius = std::sqrt(-2 * std::log(1 - random.uniform(0, 1)));
  return radius * std::cos(random.uniform(0, 2 * kPi));
}

void shiftColors(const ColorAxes& axes, Random random, size_t area, float* image) {
  const std::array<float, 3> steps{normal(random), normal(random), normal(random)};
  for (const auto& axis : axes) {
    const float shift =
        kColorStrength * (axis[0] * steps[0] + axis[1] * steps[1] + axis[2] * steps[2]);
    for (float& value : std::span(image, area))
      value += shift;
    image += area;
  }
}

/// One plane of an image within a border of zeros, so that reads near it need no bounds checks.
class PaddedPlane {
public:
  PaddedPlane(ImageShape shape, Resampling resampling)
      : resampling_(resampling), height_(static_cast<ptrdiff_t>(shape.height)),
        width_(static_cast<ptrdiff_t>(shape.width)),
        // A turn moves a pixel by less than a fifth of the longer side, and a shift by an eighth.
        border_(std::max(height_, width_) / 3 + 2), stride_(width_ + 2 * border_),
        values_(static_cast<size_t>((height_ + 2 * border_) * stride_)) {}

  /// Moves the plane in place. Each pixel comes from its place turned about the center, then
  /// shifted.
  void move(float* plane, ptrdiff_t right, ptrdiff_t down, float angle) {
    for (ptrdiff_t y = 0; y < height_; ++y)
      std::copy_n(plane + y * width_, width_, at(border_, border_ + y));
    if (angle != 0) {
      turn(plane, border_ + right, border_ + down, angle);
      return;
    }
    for (ptrdiff_t y = 0; y < height_; ++y)
      std::copy_n(at(border_ + right, border_ + down + y), width_, plane + y * width_);
  }

private:
  float* at(ptrdiff_t x, ptrdiff_t y) { return values_.data() + y * stride_ + x; }

  void turn(float* plane, ptrdiff_t left, ptrdiff_t top, float angle) {
    const float cos = std::cos(angle);
    const float sin = std::sin(angle);
    const float halfWidth = static_cast<float>(width_ - 1) / 2;
    const float halfHeight = static_cast<float>(height_ - 1) / 2;
    const float centerX = static_cast<float>(left) + halfWidth;
    const float centerY = static_cast<float>(top) + halfHeight;
    for (ptrdiff_t y = 0; y < height_; ++y)
      for (ptrdiff_t x = 0; x < width_; ++x) {
        const float dx = static_cast<float>(x) - halfWidth;
        const float dy = static_cast<float>(y) - halfHeight;
        *plane++ = interpolate(centerX + cos * dx - sin * dy, centerY + sin * dx + cos * dy);
      }
  }

  float interpolate(float x, float y) {
    if (resampling_ == Resampling::Nearest)
      return *at(std::lround(x), std::lround(y));
    const auto left = static_cast<ptrdiff_t>(x);
    const auto top = static_cast<ptrdiff_t>(y);
    const auto mix = [](float from, float to, float part) { return from + part * (to - from); };
    const float across = x - static_cast<float>(left);
    const float* corner = at(left, top);
    return mix(mix(corner[0], corner[1], across), mix(corner[stride_], corner[stride_ + 1], across),
               y - static_cast<float>(top));
  }

  Resampling resampling_;
  ptrdiff_t height_;
  ptrdiff_t width_;
  ptrdiff_t border_;
  ptrdiff_t stride_;
  std::vector<float> values_;
};

ptrdiff_t randomShift(Random& random, size_t side) {
  const size_t limit = (side + kSidesPerShift - 1) / kSidesPerShift;
  return static_cast<ptrdiff_t>(random.below(2 * limit + 1)) - static_cast<ptrdiff_t>(limit);
}

void moveImage(Augmentations augmentations, Random random, ImageShape shape, PaddedPlane& scratch,
               float* image) {
  const bool mirror = augmentations.flip && random.below(2) == 1;
  const ptrdiff_t right = augmentations.crop ? randomShift(random, shape.width) : 0;
  const ptrdiff_t down = augmentations.crop ? randomShift(random, shape.height) : 0;
  const float angle = augmentations.rotate ? random.uniform(-kMaxAngle, kMaxAngle) : 0;
  if (augmentations.crop || augmentations.rotate)
    for (size_t channel = 0; channel < shape.channels; ++channel)
      scratch.move(image + channel * shape.height * shape.width, right, down, angle);
  if (mirror)
    for (size_t row = 0; row < shape.channels * shape.height; ++row)
      std::reverse(image + row * shape.width, image + (row + 1) * shape.width);
}

} // namespace

std::optional<Augmentations> parseAugmentations(std::string_view list) {
  Augmentations result;
  const std::map<std::string, bool*> switches{{"crop", &result.crop},
                                              {"flip", &result.flip},
                                              {"rotate", &result.rotate},
                                              {"color", &result.color}};
  for (const std::string_view word : splitList(list)) {
    const auto found = switches.find(fold(word));
    if (found == switches.end())
      return std::nullopt;
    *found->second = true;
  }
  return result;
}

Augmenter::Augmenter(const Dataset& data, Augmentations augmentations, uint64_t seed)
    : inputs_(data.inputs()), labels_(data.labels()), augmentations_(augmentations), seed_(seed),
      colorAxes_(inputs_.size()) {
  bool hasImage = false;
  bool hasColorImage = false;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    const auto layout = ImageLayout::of(inputs_[input]);
    hasImage = hasImage || layout;
    if (augmentations.color && layout && layout->shape.channels == 3) {
      hasColorImage = true;
      colorAxes_[input] = measureColorAxes(data, input);
    }
  }
  if (augmentations.color && !hasColorImage)
    fail("--augment color needs an input of shape [batch, 3, height, width]");
  if (isGeometric(augmentations) && !hasImage)
    fail("--augment needs an input of shape [batch, channels, height, width]");
  for (const nnc_label& label : labels_)
    if (isGeometric(augmentations) && !staysTrueWhenMoved(label) && !isMaskOf(label, inputs_))
      fail("crop, flip and rotate need labels that are classes of the whole image, or masks of its "
           "size; these labels would no longer match an image that has moved");
}

void Augmenter::apply(uint64_t epoch, std::span<const size_t> samples, Batch& batch) const {
  const Random epochRandom = Random(seed_).split("augment").split(epoch);
  for (size_t tensor = 0; tensor < batch.tensors().size(); ++tensor) {
    // Moving a mask only copies its elements, so int32 classes may pass as floats.
    const bool isMask = tensor >= inputs_.size();
    if (isMask && staysTrueWhenMoved(labels_[tensor - inputs_.size()]))
      continue;
    const auto layout = isMask ? ImageLayout::ofMask(labels_[tensor - inputs_.size()])
                               : ImageLayout::of(inputs_[tensor]);
    if (!layout)
      continue;
    const ImageShape shape = layout->shape;
    PaddedPlane scratch(shape, isMask ? Resampling::Nearest : Resampling::Bilinear);
    std::vector<float> copy(layout->isPlanes() ? 0 : layout->size());
    void* elements = batch.tensors()[tensor];
    for (const size_t sample : samples) {
      float* image = copy.empty() ? static_cast<float*>(elements) : copy.data();
      if (!copy.empty())
        layout->toPlanes(elements, image);
      // The inputs and masks of one sample draw the same numbers, so that they stay aligned.
      const Random random = epochRandom.split(sample);
      if (augmentations_.color && shape.channels == 3 && !isMask)
        shiftColors(colorAxes_[tensor], random.split("color"), shape.height * shape.width, image);
      moveImage(augmentations_, random, shape, scratch, image);
      if (!copy.empty())
        layout->fromPlanes(image, elements);
      elements =
          static_cast<char*>(elements) + layout->size() * runtime::elementType(layout->type).bytes;
    }
  }
}

} // namespace nnc::data
