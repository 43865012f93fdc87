#include "data/image.h"

#include "data/error.h"
#include "runtime/file_format.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <libexif/exif-data.h>
#include <png.h>
#include <vector>

// jerror.h needs what jpeglib.h defines.
#include <jpeglib.h>
// clang-format off
#include <jerror.h>
// clang-format on

// Both decoders want error handlers that do not return. Ours throw, which unlike longjmp runs
// destructors; the platform's ABI lets exceptions pass through C code.

namespace nnc::data {
namespace {

const unsigned char* unsignedBytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// Gives `image` its samples, and returns them to be filled in.
template <typename Sample>
uint8_t* allocate(Image& image, const std::string& path) {
  constexpr size_t kMaxPixels = size_t{1} << 28;
  if (image.width * image.height > kMaxPixels)
    fail("{} has {}x{} pixels; the limit is {} in all", path, image.width, image.height,
         kMaxPixels);
  // Left unset, they take no memory until the file proves to have that many.
  const std::shared_ptr<Sample[]> samples =
      std::make_unique_for_overwrite<Sample[]>(image.width * image.height * image.channels);
  image.samples = samples.get();
  image.storage = samples;
  return reinterpret_cast<uint8_t*>(samples.get());
}

constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// `bytes` start with kExifPrefix.
int exifOrientation(std::string_view bytes) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(unsignedBytes(bytes), static_cast<unsigned>(bytes.size())),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < sizeof(ExifShort))
    return 1;
  const int code = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return code >= 1 && code <= 8 ? code : 1;
}

class PngDecoder {
public:
  explicit PngDecoder(const File& file)
      : path_(file.path), unread_(file.bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, onError, [](auto...) {})),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  enum class Pixels { Colors, Stored };

  Image decode(Pixels pixels) {
    png_set_read_fn(png_, this, onRead);
    // Text and color profiles are of no use here, and may unpack to gigabytes.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, unsignedBytes("eXIf"), 1);
    png_read_info(png_, info_);
    if (pixels == Pixels::Colors)
      showOnWhite();
    else if (hasInvertedPalette())
      png_set_palette_to_rgb(png_);
    else
      png_set_packing(png_);
    if constexpr (std::endian::native == std::endian::little)
      png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    Image image{png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                png_get_channels(png_, info_)};
    uint8_t* rows = png_get_bit_depth(png_, info_) == 16 ? allocate<uint16_t>(image, path_)
                                                         : allocate<uint8_t>(image, path_);
    for (int pass = 0; pass < passes; ++pass)
      for (size_t y = 0; y < image.height; ++y)
        png_read_row(png_, rows + y * png_get_rowbytes(png_, info_), nullptr);
    png_read_end(png_, info_);

    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0)
      image.orientation = exifOrientation(std::string(kExifPrefix).append(exif, exif + size));
    return image;
  }

private:
  /// Programs that shrink a black and white image may put white first in its palette.
  bool hasInvertedPalette() const {
    png_colorp colors = nullptr;
    int count = 0;
    if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE ||
        png_get_PLTE(png_, info_, &colors, &count) == 0)
      return false;
    const auto isGrey = [](png_color color, png_byte level) {
      return color.red == level && color.green == level && color.blue == level;
    };
    return isGrey(colors[0], UINT8_MAX) &&
           std::all_of(colors + 1, colors + count, [&](png_color each) { return isGrey(each, 0); });
  }

  void showOnWhite() {
    png_set_expand(png_);
    const png_uint_16 full = png_get_bit_depth(png_, info_) == 16 ? UINT16_MAX : UINT8_MAX;
    const png_color_16 white{.red = full, .green = full, .blue = full, .gray = full};
    png_set_background(png_, &white, PNG_BACKGROUND_GAMMA_SCREEN, /*need_expand=*/0, 1);
  }

  static void onError(png_structp png, png_const_charp message) {
    fail("{} is a damaged PNG image: {}", static_cast<PngDecoder*>(png_get_error_ptr(png))->path_,
         message);
  }

  static void onRead(png_structp png, png_bytep bytes, size_t size) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (self.unread_.size() < size)
      runtime::failCutOff(self.path_, "the PNG image has no end");
    std::memcpy(bytes, self.unread_.data(), size);
    self.unread_.remove_prefix(size);
  }

  const std::string& path_;
  std::string_view unread_;
  png_structp png_;
  png_infop info_;
};

class JpegDecoder {
public:
  explicit JpegDecoder(const File& file) : file_(file) {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = onError;
    errors_.emit_message = onMessage;
    jpeg_.client_data = this;
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  Image decode() {
    jpeg_mem_src(&jpeg_, unsignedBytes(file_.bytes), file_.bytes.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&jpeg_, TRUE);
    if (jpeg_.out_color_space == JCS_UNKNOWN)
      fail("{} is a JPEG image that is not grey, RGB or CMYK", file_.path);
    Image image{.width = jpeg_.image_width,
                .height = jpeg_.image_height,
                .channels = jpeg_.num_components == 1 ? 1U : 3U,
                .orientation = orientation()};
    uint8_t* row = allocate<uint8_t>(image, file_.path);

    jpeg_start_decompress(&jpeg_);
    std::vector<uint8_t> inks(jpeg_.out_color_space == JCS_CMYK ? 4 * image.width : 0);
    for (size_t y = 0; y < image.height; ++y, row += image.width * image.channels) {
      JSAMPROW destination = inks.empty() ? row : inks.data();
      jpeg_read_scanlines(&jpeg_, &destination, 1);
      convertInks(inks, row);
    }
    return image;
  }

private:
  /// XMP has the same marker as EXIF, and may come first.
  int orientation() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next)
      if (const std::string_view bytes(reinterpret_cast<char*>(marker->data), marker->data_length);
          bytes.starts_with(kExifPrefix))
        return exifOrientation(bytes);
    return 1;
  }

  /// The four inks are stored inverted, so each color is its ink times the black.
  static void convertInks(const std::vector<uint8_t>& inks, uint8_t* colors) {
    for (size_t x = 0; x < inks.size(); x += 4)
      for (size_t channel = 0; channel < 3; ++channel)
        *colors++ = static_cast<uint8_t>((inks[x + channel] * inks[x + 3] + 127) / 255);
  }

  static const JpegDecoder& of(j_common_ptr jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  static void onError(j_common_ptr jpeg) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
      runtime::failCutOff(of(jpeg).file_.path, "the JPEG image has no end");
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    fail("{} is a damaged JPEG image: {}", of(jpeg).file_.path, message);
  }

  /// A scan of a few bytes can take a pass over the whole image.
  static void onProgress(j_common_ptr jpeg) {
    constexpr int kMaxScans = 100;
    if (of(jpeg).jpeg_.input_scan_number > kMaxScans)
      fail("{} is a JPEG image with more than {} scans", of(jpeg).file_.path, kMaxScans);
  }

  /// After these warnings the library would make up the missing pixels.
  static void onMessage(j_common_ptr jpeg, int /*level*/) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC)
      onError(jpeg);
  }

  const File& file_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = onProgress};
  jpeg_decompress_struct jpeg_{};
};

} // namespace

Image decodeImage(const File& file) {
  if (file.format == Format::Png)
    return PngDecoder(file).decode(PngDecoder::Pixels::Colors);
  if (file.format == Format::Jpeg)
    return JpegDecoder(file).decode();
  fail("{} is not a PNG or JPEG image", file.path);
}

Image decodeMask(const File& file) {
  return PngDecoder(file).decode(PngDecoder::Pixels::Stored);
}

} // namespace nnc::data
