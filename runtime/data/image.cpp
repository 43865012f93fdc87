#include "data/image.h"

#include "data/error.h"
#include "runtime/file_format.h"

#include <bit>
#include <cstdio>
#include <cstring>
#include <libexif/exif-data.h>
#include <png.h>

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

/// `bytes` is a JPEG file or a bare EXIF block.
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

  Image decode() {
    png_set_read_fn(png_, this, onRead);
    // Text and color profiles are of no use here, and may unpack to gigabytes.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, unsignedBytes("eXIf"), 1);
    png_read_info(png_, info_);
    png_set_expand_16(png_);
    png_set_strip_alpha(png_);
    if constexpr (std::endian::native == std::endian::little)
      png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    Image image(png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                png_get_channels(png_, info_), path_);
    for (int pass = 0; pass < passes; ++pass)
      for (size_t y = 0; y < image.height; ++y)
        png_read_row(png_,
                     reinterpret_cast<png_bytep>(&image.pixels[y * image.width * image.channels]),
                     nullptr);
    png_read_end(png_, info_);

    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0)
      image.orientation = exifOrientation(std::string("Exif\0\0", 6).append(exif, exif + size));
    return image;
  }

private:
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
    jpeg_read_header(&jpeg_, TRUE);
    Image image(jpeg_.image_width, jpeg_.image_height, jpeg_.num_components == 1 ? 1 : 3,
                file_.path);
    image.orientation = exifOrientation(file_.bytes);

    jpeg_start_decompress(&jpeg_);
    std::vector<JSAMPLE> row(image.width * static_cast<size_t>(jpeg_.output_components));
    for (size_t y = 0; y < image.height; ++y) {
      JSAMPROW rows[] = {row.data()};
      jpeg_read_scanlines(&jpeg_, rows, 1);
      widen(row, &image.pixels[y * image.width * image.channels]);
    }
    return image;
  }

private:
  void widen(const std::vector<JSAMPLE>& row, uint16_t* pixels) const {
    constexpr int step = Image::white / MAXJSAMPLE;
    if (jpeg_.out_color_space != JCS_CMYK) {
      for (const JSAMPLE sample : row)
        *pixels++ = static_cast<uint16_t>(sample * step);
      return;
    }
    // The four inks are stored inverted, so each color is its ink times the black.
    for (size_t x = 0; x < row.size(); x += 4)
      for (size_t channel = 0; channel < 3; ++channel)
        *pixels++ = static_cast<uint16_t>(row[x + channel] * row[x + 3] * step / MAXJSAMPLE);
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
    constexpr int maxScans = 100;
    if (of(jpeg).jpeg_.input_scan_number > maxScans)
      fail("{} is a JPEG image with more than {} scans", of(jpeg).file_.path, maxScans);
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

Image::Image(size_t width, size_t height, size_t channels, const std::string& path)
    : width(width), height(height), channels(channels) {
  constexpr size_t maxPixels = size_t{1} << 28;
  if (width == 0 || height == 0 || height > maxPixels / width)
    fail("{} needs an image of {}x{} pixels; an image may have 1 to {}", path, width, height,
         maxPixels);
  pixels.resize(width * height * channels);
}

Image decodeImage(const File& file) {
  if (file.format == Format::Png)
    return PngDecoder(file).decode();
  if (file.format == Format::Jpeg)
    return JpegDecoder(file).decode();
  fail("{} is not a PNG or JPEG image", file.path);
}

} // namespace nnc::data
