#include "data/checksum.h"

#include <zlib.h>

namespace nnc::data {

uint32_t checksum(std::string_view bytes, uint32_t before) {
  // For a null pointer, zlib would start again.
  if (bytes.empty())
    return before;
  return static_cast<uint32_t>(
      crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

} // namespace nnc::data
