#include "data/image_source.h"

#include "data/error.h"
#include "data/image.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <stb/stb_image_resize.h>

namespace nnc::data {
namespace {

ImageShape requireImageShape(const nnc_tensor& tensor, const std::string& path) {
  const auto shape = imageShapeOf(tensor);
  if (!shape || (shape->channels != 1 && shape->channels != 3))
    fail("{} holds images, but '{}' has shape [{}], not [1 or 3, height, width]", path, tensor.name,
         fmt::join(shapeOf(tensor), ", "));
  return *shape;
}

/// How upright coordinates find a stored pixel: mirrored first, then transposed.
struct Orientation {
  bool mirrorX;
  bool mirrorY;
  bool transpose;
};

constexpr Orientation exifOrientations[] = {
    {false, false, false}, {true, false, false}, {true, true, false}, {false, true, false},
    {false, false, true},  {true, false, true},  {true, true, true},  {false, true, true}};

/// Scales the image, in proportion, to the smallest size that covers `width` by `height`.
Image cover(Image image, size_t width, size_t height, const std::string& path) {
  if (image.width * height > image.height * width)
    width = image.width * height / image.height;
  else
    height = image.height * width / image.width;
  if (width == image.width && height == image.height)
    return image;

  Image scaled(width, height, image.channels, path);
  if (stbir_resize_uint16_generic(
          image.pixels.data(), static_cast<int>(image.width), static_cast<int>(image.height), 0,
          scaled.pixels.data(), static_cast<int>(width), static_cast<int>(height), 0,
          static_cast<int>(image.channels), STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
          STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0)
    throw std::bad_alloc();
  return scaled;
}

/// Halves round to even, as in torchvision's CenterCrop.
size_t cropMargin(size_t extent, size_t kept) {
  return static_cast<size_t>(std::nearbyint(static_cast<double>(extent - kept) / 2));
}

float channelValue(const uint16_t* pixel, size_t channels, size_t channel, size_t wantedChannels) {
  const auto value = [&](size_t index) { return static_cast<float>(pixel[index]) / Image::white; };
  if (channels == 1)
    return value(0);
  if (wantedChannels == 3)
    return value(channel);
  return 0.299F * value(0) + 0.587F * value(1) + 0.114F * value(2); // ITU-R BT.601 luma
}

void fit(Image stored, ImageShape shape, const std::string& path, float* values) {
  const auto [mirrorX, mirrorY, transpose] = exifOrientations[stored.orientation - 1];
  const Image image = cover(std::move(stored), transpose ? shape.height : shape.width,
                            transpose ? shape.width : shape.height, path);
  const size_t width = transpose ? image.height : image.width;
  const size_t height = transpose ? image.width : image.height;
  const size_t left = cropMargin(width, shape.width);
  const size_t top = cropMargin(height, shape.height);

  for (size_t channel = 0; channel < shape.channels; ++channel)
    for (size_t y = top; y < top + shape.height; ++y)
      for (size_t x = left; x < left + shape.width; ++x) {
        const size_t across = mirrorX ? width - 1 - x : x;
        const size_t down = mirrorY ? height - 1 - y : y;
        const size_t pixel = transpose ? across * image.width + down : down * image.width + across;
        *values++ = channelValue(&image.pixels[pixel * image.channels], image.channels, channel,
                                 shape.channels);
      }
}

class ImageFiles : public Source {
public:
  ImageFiles(std::string path, std::vector<std::string> files, const nnc_tensor& tensor, bool cache)
      : path_(std::move(path)), files_(std::move(files)), shape_(requireImageShape(tensor, path_)),
        sampleSize_(tensor.size) {
    constexpr size_t maxCacheBytes = size_t{1} << 30;
    if (cache && files_.size() <= maxCacheBytes / sizeof(float) / sampleSize_)
      cache_.resize(files_.size());
  }

  size_t size() const override { return files_.size(); }
  const std::string& path() const override { return path_; }
  std::string origin(size_t row) const override { return files_[row]; }

  void read(size_t row, float* values) const override {
    if (recall(row, values))
      return;
    fit(decodeImage(openFile(files_[row])), shape_, files_[row], values);
    if (!cache_.empty()) {
      const std::lock_guard lock(cacheMutex_);
      cache_[row].assign(values, values + sampleSize_);
    }
  }

private:
  bool recall(size_t row, float* values) const {
    const std::lock_guard lock(cacheMutex_);
    if (cache_.empty() || cache_[row].empty())
      return false;
    std::ranges::copy(cache_[row], values);
    return true;
  }

  std::string path_;
  std::vector<std::string> files_;
  ImageShape shape_;
  size_t sampleSize_;
  mutable std::mutex cacheMutex_;
  mutable std::vector<std::vector<float>> cache_;
};

class GreyImages : public Source {
public:
  GreyImages(Array array, const nnc_tensor& tensor)
      : array_(std::move(array)), shape_(requireImageShape(tensor, array_.file.path)) {}

  size_t size() const override { return extent(0); }
  void requireUnchanged() const override { array_.file.requireUnchanged(); }
  const std::string& path() const override { return array_.file.path; }
  std::string origin(size_t row) const override { return fmt::format("{}: row {}", path(), row); }

  void read(size_t row, float* values) const override {
    Image image(extent(2), extent(1), 1, path());
    const size_t area = image.pixels.size();
    std::ranges::transform(array_.elements.substr(row * area, area), image.pixels.begin(),
                           [](uint8_t grey) { return grey * (Image::white / UINT8_MAX); });
    fit(std::move(image), shape_, path(), values);
  }

private:
  size_t extent(size_t axis) const { return static_cast<size_t>(array_.shape[axis]); }

  Array array_;
  ImageShape shape_;
};

} // namespace

std::optional<ImageShape> imageShapeOf(const nnc_tensor& tensor) {
  auto shape = shapeOf(tensor);
  while (shape.size() > 3 && shape.front() == 1)
    shape = shape.subspan(1);
  if (shape.size() != 3)
    return std::nullopt;
  return ImageShape{static_cast<size_t>(shape[0]), static_cast<size_t>(shape[1]),
                    static_cast<size_t>(shape[2])};
}

SourcePtr imageFilesSource(const std::string& path, std::vector<std::string> files,
                           const nnc_tensor& tensor, bool cache) {
  return std::make_shared<ImageFiles>(path, std::move(files), tensor, cache);
}

SourcePtr greyImagesSource(Array array, const nnc_tensor& tensor) {
  return std::make_shared<GreyImages>(std::move(array), tensor);
}

} // namespace nnc::data
