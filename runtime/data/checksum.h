#pragma once

#include <cstdint>
#include <string_view>

namespace nnc::data {

/// The CRC-32 of the bytes that gave `before`, followed by `bytes`.
uint32_t checksum(std::string_view bytes, uint32_t before = 0);

} // namespace nnc::data
