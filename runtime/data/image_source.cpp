#include "data/image_source.h"

#include "data/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace nnc::data {
namespace {

ImageShape requireImageShape(const nnc_tensor& tensor, const std::string& path) {
  const auto shape = imageShapeOf(tensor);
  if (!shape || (shape->channels != 1 && shape->channels != 3))
    fail("{} holds images, but '{}' has shape [{}], not [1 or 3, height, width]", path, tensor.name,
         fmt::join(shapeOf(tensor), ", "));
  return *shape;
}

class ImageFiles : public Source {
public:
  ImageFiles(std::string path, std::vector<std::string> files, const nnc_tensor& tensor, bool cache)
      : path_(std::move(path)), files_(std::move(files)), shape_(requireImageShape(tensor, path_)),
        sampleSize_(tensor.size) {
    constexpr size_t kMaxCacheBytes = size_t{1} << 30;
    if (cache && files_.size() <= kMaxCacheBytes / sizeof(float) / sampleSize_)
      cache_.resize(files_.size());
  }

  size_t size() const override { return files_.size(); }
  const std::string& path() const override { return path_; }
  std::string origin(size_t row) const override { return files_[row]; }

  void read(size_t row, float* values) const override {
    if (recall(row, values))
      return;
    fitImage(decodeImage(openFile(files_[row])), shape_, values);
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
    const auto* pixels = reinterpret_cast<const uint8_t*>(array_.elements.data());
    fitImage({extent(2), extent(1), 1, pixels + row * extent(1) * extent(2)}, shape_, values);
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
