#include "graph/dtype.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace nnc {
namespace {

using Kind = DTypeInfo::Kind;

constexpr std::array kDTypes = std::to_array<DTypeInfo>({
    {DType::F32, "f32", Kind::Float, 4, 24},
    {DType::F64, "f64", Kind::Float, 8, 53},
    {DType::F16, "f16", Kind::Float, 2, 11},
    {DType::BF16, "bf16", Kind::Float, 2, 8},
    {DType::I8, "i8", Kind::Signed, 1, 7},
    {DType::I16, "i16", Kind::Signed, 2, 15},
    {DType::I32, "i32", Kind::Signed, 4, 31},
    {DType::I64, "i64", Kind::Signed, 8, 63},
    {DType::U8, "u8", Kind::Unsigned, 1, 8},
    {DType::U16, "u16", Kind::Unsigned, 2, 16},
    {DType::U32, "u32", Kind::Unsigned, 4, 32},
    {DType::U64, "u64", Kind::Unsigned, 8, 64},
    {DType::Bool, "bool", Kind::Boolean, 1, 1},
});

static_assert(std::ranges::is_sorted(kDTypes, {}, &DTypeInfo::dtype) &&
                  kDTypes.size() == static_cast<size_t>(kDTypes.back().dtype) + 1,
              "the table has one row for each type, in order");

uint64_t lowBits(uint64_t bits, int64_t count) {
  return bits & (UINT64_MAX >> (64 - count));
}

/// The encoding of F16 or BF16: a sign, an exponent and a fraction, as in IEEE 754.
class HalfFormat {
public:
  explicit HalfFormat(DType dtype)
      : fractionBits_(infoOf(dtype).digits - 1), leastExponent_(2 - (1 << (14 - fractionBits_))),
        infinity_(kSign - (uint64_t{1} << fractionBits_)) {}

  uint64_t encode(float number) const {
    const uint64_t sign = std::signbit(number) ? kSign : 0;
    if (!std::isfinite(number))
      return sign | infinity_ | (std::isnan(number) ? uint64_t{1} << (fractionBits_ - 1) : 0);
    // The leading bit of the significand, and any carry from rounding, add to the exponent.
    const int exponent = std::max(std::ilogb(number), leastExponent_);
    const auto significand = static_cast<uint64_t>(
        std::nearbyint(std::ldexp(std::abs(number), fractionBits_ - exponent)));
    const auto binade = static_cast<uint64_t>(exponent - leastExponent_);
    return sign | std::min((binade << fractionBits_) + significand, infinity_);
  }

  float decode(uint64_t bits) const {
    const uint64_t size = bits & (kSign - 1);
    const float sign = (bits & kSign) != 0 ? -1 : 1;
    if (size >= infinity_)
      return size == infinity_ ? sign * INFINITY : NAN;
    const int binade = std::max(static_cast<int>(size >> fractionBits_) - 1, 0);
    const auto significand = static_cast<float>(static_cast<int>(size) - (binade << fractionBits_));
    return sign * std::ldexp(significand, binade + leastExponent_ - fractionBits_);
  }

private:
  static constexpr uint64_t kSign = 0x8000;

  int fractionBits_;
  int leastExponent_;
  uint64_t infinity_;
};

} // namespace

std::span<const DTypeInfo> allDTypes() {
  return kDTypes;
}

const DTypeInfo& infoOf(DType dtype) {
  return kDTypes[static_cast<size_t>(dtype)];
}

std::string_view nameOf(DType dtype) {
  return infoOf(dtype).name;
}

int64_t bytesOf(DType dtype) {
  return infoOf(dtype).bytes;
}

bool isFloat(DType dtype) {
  return infoOf(dtype).kind == Kind::Float;
}

bool isHalf(DType dtype) {
  return isFloat(dtype) && bytesOf(dtype) == 2;
}

bool isInteger(DType dtype) {
  return isSignedInteger(dtype) || infoOf(dtype).kind == Kind::Unsigned;
}

bool isSignedInteger(DType dtype) {
  return infoOf(dtype).kind == Kind::Signed;
}

Number convertedTo(DType dtype, Number number) {
  return fromBits(dtype, toBits(dtype, number));
}

Number castNumber(Number number, DType from, DType to) {
  if (!isInteger(from) || !isInteger(to))
    return convertedTo(to, number);
  return fromBits(to, toBits(isSignedInteger(from) ? DType::I64 : DType::U64, number));
}

std::string numberText(DType dtype, Number number) {
  number = convertedTo(dtype, number);
  if (!isFloat(dtype))
    return fmt::format("{:.0f}", number);
  return dtype == DType::F64 ? fmt::to_string(static_cast<double>(number))
                             : fmt::to_string(static_cast<float>(number));
}

uint64_t toBits(DType dtype, Number number) {
  if (dtype == DType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (dtype == DType::F64)
    return std::bit_cast<uint64_t>(static_cast<double>(number));
  if (isHalf(dtype))
    return HalfFormat(dtype).encode(static_cast<float>(number));
  if (dtype == DType::Bool)
    return number != 0 ? 1 : 0;
  if (std::isnan(number))
    return 0;
  const auto highest = static_cast<Number>(lowBits(UINT64_MAX, infoOf(dtype).digits));
  if (!isSignedInteger(dtype))
    return static_cast<uint64_t>(std::clamp<Number>(number, 0, highest));
  const auto integer = static_cast<int64_t>(std::clamp(number, -highest - 1, highest));
  return lowBits(static_cast<uint64_t>(integer), 8 * bytesOf(dtype));
}

Number fromBits(DType dtype, uint64_t bits) {
  bits = lowBits(bits, 8 * bytesOf(dtype));
  if (dtype == DType::F32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (dtype == DType::F64)
    return std::bit_cast<double>(bits);
  if (isHalf(dtype))
    return HalfFormat(dtype).decode(bits);
  if (dtype == DType::Bool)
    return bits != 0 ? 1 : 0;
  if (!isSignedInteger(dtype))
    return static_cast<Number>(bits);
  const int64_t unused = 64 - 8 * bytesOf(dtype);
  return static_cast<Number>(static_cast<int64_t>(bits << unused) >> unused);
}

} // namespace nnc
