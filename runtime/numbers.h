#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

namespace nnc::runtime {

/// The most axes that a tensor in a file may have, which is NumPy's limit too.
inline constexpr size_t kMaxStoredRank = 64;

/// The size of a dense array. Gives nothing if that overflows, or would but for an extent of 0.
inline std::optional<size_t> bytesOfArray(std::span<const int64_t> shape, size_t elementBytes) {
  size_t bytes = elementBytes;
  for (const int64_t extent : shape)
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes))
      return std::nullopt;
  return std::ranges::count(shape, 0) == 0 ? bytes : 0;
}

/// Has no branch, so that loops over it vectorize, and no subnormal float, which the caller's
/// floating-point mode might flush.
inline float fromHalf(uint16_t half) {
  const uint32_t exponent = half & 0x7c00U;
  const uint32_t bias = exponent == 0x7c00U ? 224U << 23 : 112U << 23;
  const uint32_t normal = ((half & 0x7fffU) << 13) + bias;
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(half & 0x3ff) * 0x1p-24F);
  const uint32_t isSubnormal = exponent == 0 ? ~0U : 0;
  return std::bit_cast<float>((half & 0x8000U) << 16 | (subnormal & isSubnormal) |
                              (normal & ~isSubnormal));
}

inline float fromBfloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

/// Tests the bits and has no early exit, so that the loop vectorizes.
inline bool allFinite(std::span<const float> values) {
  constexpr uint32_t kExponent = 0x7f800000;
  uint32_t found = 0;
  for (const float value : values)
    found |= (std::bit_cast<uint32_t>(value) & kExponent) == kExponent ? 1U : 0U;
  return found == 0;
}

} // namespace nnc::runtime
