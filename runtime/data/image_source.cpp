#include "data/image_source.h"

#include "data/error.h"
#include "data/image_layout.h"
#include "data/mask.h"
#include "runtime/tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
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
  Images(const ImageLayout& layout, float white)
      : layout_(layout), white_(layout.type == NNC_UINT8 ? 1 : white) {}

  const ImageLayout& layout() const { return layout_; }

private:
  virtual void readPlanes(size_t row, float* planes) const = 0;

  void readElements(size_t row, void* elements) const {
    std::vector<float> copy(layout_.isPlanes() ? 0 : layout_.size());
    float* planes = copy.empty() ? static_cast<float*>(elements) : copy.data();
    readPlanes(row, planes);
    if (white_ != 1)
      for (float& value : std::span(planes, layout_.size()))
        value *= white_;
    if (!copy.empty())
      layout_.fromPlanes(planes, elements);
  }

  ImageLayout layout_;
  float white_;
};

class ImageFiles : public Images {
public:
  using Decode = std::function<void(const File&, ImageShape, float*)>;

  ImageFiles(std::string path, std::vector<std::string> files, const ImageLayout& layout,
             float white, bool cache, Decode decode)
      : Images(layout, white), path_(std::move(path)), files_(std::move(files)),
        decode_(std::move(decode)) {
    constexpr size_t kMaxCacheBytes = size_t{1} << 30;
    if (cache && files_.size() <= kMaxCacheBytes / sizeof(float) / layout.size())
      cache_.resize(files_.size());
  }

  bool hasFileForEachRow() const override { return true; }
  size_t size() const override { return files_.size(); }
  const std::string& path() const override { return path_; }
  std::string origin(size_t row) const override { return files_[row]; }

private:
  void readPlanes(size_t row, float* values) const override {
    if (recall(row, values))
      return;
    decode_(openFile(files_[row]), layout().shape, values);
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
  Decode decode_;
  mutable std::mutex cacheMutex_;
  mutable std::vector<std::vector<float>> cache_;
};

class GreyImages : public Images {
public:
  GreyImages(Array array, const nnc_tensor& tensor, float white)
      : Images(requireImageLayout(tensor, array.file.path), white), array_(std::move(array)) {}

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
                           const nnc_tensor& tensor, bool cache, float white) {
  const auto decode = [](const File& file, ImageShape shape, float* values) {
    fitImage(decodeImage(file), shape, values);
  };
  return std::make_shared<ImageFiles>(path, std::move(files), requireImageLayout(tensor, path),
                                      white, cache, decode);
}

SourcePtr greyImagesSource(Array array, const nnc_tensor& tensor, float white) {
  return std::make_shared<GreyImages>(std::move(array), tensor, white);
}

SourcePtr maskFilesSource(const std::string& path, std::vector<std::string> files,
                          const nnc_label& label, size_t classes, bool cache) {
  const auto decode = [kind = label.kind, classes](const File& file, ImageShape shape,
                                                   float* values) {
    if (kind == NNC_LABEL_BINARY)
      readBinaryMask(file, shape, values);
    else
      readClassMask(file, classes, shape, values);
  };
  return std::make_shared<ImageFiles>(path, std::move(files), ImageLayout::ofMask(label).value(),
                                      1.0F, cache, decode);
}

} // namespace nnc::data
