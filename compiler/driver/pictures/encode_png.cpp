#include "driver/pictures/encode_png.h"

#include "support/error.h"

namespace nnc {

std::string encodePng(png_image image, const void* pixels, const void* palette) {
  image.version = PNG_IMAGE_VERSION;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels, 0, palette) == 0)
    fail("cannot encode the picture: {}", image.message);
  bytes.resize(size);
  return bytes;
}

} // namespace nnc
