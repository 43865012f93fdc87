#include "data/image_source.h"

#include "data/error.h"
#include "data/image_layout.h"
#include "runtime/tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace nnc::data {
namespace {

ImageLayout requireImageLayout(const nnc_tensor& tensor, const std::string& path) {
  const auto layout = ImageLayout::of(tensor);
  if (!layout && heightAxisOf(shapeOf(tensor)))
    fail("{} holds images, but '{}' is {}, not uint8 or floating-point", path, tensor.name,
         runtime::elementType(tensor.type).name);
  if (!layout || (layout->shape.channels != 1 && layout->shape.channels != 3))
    fail("{} holds images, but '{}' has shape [{}], not [1 or 3, height, width] or [height, width, "
         "1 or 3]",
         path, tensor.name, fmt::join(shapeOf(tensor), ", "));
  return *layout;
}

class Images : public Source {
public:
  void read(size_t row, float* values) const final { readElements(row, values); }
  void readTyped(size_t row, const nnc_tensor& /*tensor*/, void* elements) const final {
    readElements(row, elements);
  }

protected:
  Images(const nnc_tensor& tensor, const std::string& path)
      : layout_(requireImageLayout(tensor, path)) {}

  const ImageLayout& layout() const { return layout_; }

private:
  virtual void readPlanes(size_t row, float* planes) const = 0;

  void readElements(size_t row, void* elements) const {
    if (layout_.isPlanes()) {
      readPlanes(row, static_cast<float*>(elements));
      return;
    }
    std::vector<float> planes(layout_.size());
    readPlanes(row, planes.data());
    layout_.fromPlanes(planes.data(), elements);
  }

  ImageLayout layout_;
};

class ImageFiles : public Images {
public:
  ImageFiles(std::string path, std::vector<std::string> files, const nnc_tensor& tensor, bool cache)
      : Images(tensor, path), path_(std::move(path)), files_(std::move(files)) {
    constexpr size_t kMaxCacheBytes = size_t{1} << 30;
    if (cache && files_.size() <= kMaxCacheBytes / sizeof(float) / tensor.size)
      cache_.resize(files_.size());
  }

  size_t size() const override { return files_.size(); }
  const std::string& path() const override { return path_; }
  std::string origin(size_t row) const override { return files_[row]; }

private:
  void readPlanes(size_t row, float* values) const override {
    if (recall(row, values))
      return;
    fitImage(decodeImage(openFile(files_[row])), layout().shape, values);
    if (!cache_.empty()) {
      const std::lock_guard lock(cacheMutex_);
      cache_[row].assign(values, values + layout().size());
    }
  }

  bool recall(size_t row, float* values) const {
    const std::lock_guard lock(cacheMutex_);
    if (cache_.empty() || cache_[row].empty())
      return false;
    std::ranges::copy(cache_[row], values);
    return true;
  }

  std::string path_;
  std::vector<std::string> files_;
  mutable std::mutex cacheMutex_;
  mutable std::vector<std::vector<float>> cache_;
};

class GreyImages : public Images {
public:
  GreyImages(Array array, const nnc_tensor& tensor)
      : Images(tensor, array.file.path), array_(std::move(array)) {}

  size_t size() const override { return extent(0); }
  void requireUnchanged() const override { array_.file.requireUnchanged(); }
  const std::string& path() const override { return array_.file.path; }
  std::string origin(size_t row) const override { return fmt::format("{}: row {}", path(), row); }

private:
  void readPlanes(size_t row, float* values) const override {
    const auto* pixels = reinterpret_cast<const uint8_t*>(array_.elements.data());
    fitImage({extent(2), extent(1), 1, pixels + row * extent(1) * extent(2)}, layout().shape,
             values);
  }

  size_t extent(size_t axis) const { return static_cast<size_t>(array_.shape[axis]); }

  Array array_;
};

} // namespace

SourcePtr imageFilesSource(const std::string& path, std::vector<std::string> files,
                           const nnc_tensor& tensor, bool cache) {
  return std::make_shared<ImageFiles>(path, std::move(files), tensor, cache);
}

SourcePtr greyImagesSource(Array array, const nnc_tensor& tensor) {
  return std::make_shared<GreyImages>(std::move(array), tensor);
}

} // namespace nnc::data
