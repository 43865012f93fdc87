#include "driver/mask_writer.h"

#include "data/folder.h"
#include "driver/command_line.h"
#include "driver/output_file.h"
#include "driver/pictures/encode_png.h"
#include "driver/printable.h"

#include <nnc/abi.h>

#include <array>
#include <filesystem>
#include <map>

namespace nnc {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxClasses = 256;

/// That of PASCAL VOC: a class's bits are dealt to red, green and blue, from the brightest down.
std::vector<std::array<uint8_t, 3>> paletteFor(size_t classes) {
  std::vector<std::array<uint8_t, 3>> palette(classes);
  for (size_t index = 0; index < classes; ++index)
    for (size_t bit = 0; bit < 8; ++bit)
      palette[index][bit % 3] |= static_cast<uint8_t>((index >> bit & 1) << (7 - bit / 3));
  return palette;
}

bool liesWithin(const fs::path& inner, const fs::path& outer) {
  const fs::path steps = fs::relative(fs::absolute(inner), fs::absolute(outer));
  return !steps.empty() && *steps.begin() != "..";
}

class MaskWriter : public PredictionWriter {
public:
  MaskWriter(OutputPrinter output, std::string path, std::span<const std::string> inputs)
      : output_(std::move(output)), path_(std::move(path)), inputs_(inputs.begin(), inputs.end()) {
    const Dims& shape = output_.shape();
    const bool isPlanes = shape.size() == 2 || shape.size() == 3;
    classes_ = shape.size() == 3 ? static_cast<size_t>(shape[0]) : 1;
    const int32_t kind = classes_ == 1 ? NNC_LABEL_BINARY : NNC_LABEL_CLASS;
    if (!isPlanes || classes_ > kMaxClasses || output_.labelKind().value_or(kind) != kind)
      fail(
          "a mask needs the scores of up to {} classes, as [classes, height, width], which '{}' of "
          "shape {} does not hold; write a .npy file",
          kMaxClasses, printable(output_.name()), toString(shape));
    for (const std::string& input : inputs_)
      if (fs::is_directory(input) && liesWithin(path_, input))
        failUsage("the masks would lie among the images in {}; choose a folder outside it", input);
  }

  void add(const std::string& origin, std::span<const void* const> elements) override {
    const fs::path path = pathFor(origin);
    if (const auto [earlier, isNew] = origins_.emplace(path, origin); !isNew)
      fail("the masks of {} and {} would both be {}", earlier->second, origin, path.native());
    if (path.has_parent_path())
      fs::create_directories(path.parent_path());
    if (!fs::is_directory(inputs_.front()))
      refuseOverwriting({&path.native(), 1}, inputs_);
    writeFile(path, encode(origin, elements.front()));
  }

private:
  fs::path pathFor(const std::string& origin) const {
    if (!path_.ends_with('/'))
      return path_;
    const std::string& input = inputs_.front();
    fs::path name = std::to_string(origins_.size());
    if (data::hasImageExtension(origin))
      name = origin == input ? fs::path(origin).filename()
                             : fs::path(origin.substr(input.size())).relative_path();
    return path_ / name.replace_extension(".png");
  }

  std::string encode(const std::string& origin, const void* elements) const {
    const bool isBinary = classes_ <= 2;
    std::vector<uint8_t> pixels(output_.size() / classes_);
    for (size_t i = 0; i < pixels.size(); ++i) {
      const std::optional<size_t> answer = output_.answer(elements, classes_, i, pixels.size());
      if (!answer)
        fail("{}: the output is NaN, so it gives no mask", origin);
      pixels[i] = static_cast<uint8_t>(*answer * (isBinary ? UINT8_MAX : 1));
    }

    png_image image{};
    image.width = static_cast<png_uint_32>(output_.shape().back());
    image.height = static_cast<png_uint_32>(pixels.size()) / image.width;
    image.format = isBinary ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB_COLORMAP;
    image.colormap_entries = isBinary ? 0 : static_cast<png_uint_32>(classes_);
    return encodePng(image, pixels.data(), paletteFor(classes_).data());
  }

  OutputPrinter output_;
  std::string path_;
  std::vector<std::string> inputs_;
  size_t classes_ = 0;
  /// By the files that have been written.
  std::map<fs::path, std::string> origins_;
};

} // namespace

std::unique_ptr<PredictionWriter> maskWriter(OutputPrinter output, const std::string& path,
                                             std::span<const std::string> inputs) {
  return std::make_unique<MaskWriter>(std::move(output), path, inputs);
}

} // namespace nnc
