#include "data/elements.h"

#include "runtime/numbers.h"

#include <cmath>
#include <limits>

namespace nnc::data {
namespace {

struct Half {
  uint16_t bits;

  explicit Half(long double value) {
    constexpr int kFractionBits = 10;
    constexpr int kLeastExponent = -14;
    constexpr long double kInfinity = 0x7c00;
    const long double size = std::abs(value);
    long double magnitude = std::isnan(value) ? 0x7e00 : kInfinity;
    if (std::isfinite(value)) {
      // A fraction that rounds up carries into the exponent.
      const int exponent = std::max(std::ilogb(size), kLeastExponent);
      magnitude = std::min(kInfinity, ((exponent - kLeastExponent) << kFractionBits) +
                                          std::rint(std::ldexp(size, kFractionBits - exponent)));
    }
    bits = static_cast<uint16_t>(magnitude + (std::signbit(value) ? 0x8000 : 0));
  }
  explicit operator long double() const { return runtime::fromHalf(bits); }
};

struct Bfloat {
  uint16_t bits;

  explicit Bfloat(long double value) {
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
    bits = std::isnan(value) ? 0x7fc0
                             : static_cast<uint16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }
  explicit operator long double() const { return runtime::fromBfloat(bits); }
};

struct Codec {
  std::string_view numpyName;
  bool isFloat;
  long double (*load)(const void* elements, size_t position);
  bool (*store)(long double value, void* elements, size_t position);
};

template <typename Element>
constexpr Codec codec(std::string_view numpyName) {
  using Limits = std::numeric_limits<Element>;
  return {numpyName, !Limits::is_integer,
          [](const void* elements, size_t position) {
            return static_cast<long double>(static_cast<const Element*>(elements)[position]);
          },
          [](long double value, void* elements, size_t position) {
            if constexpr (Limits::is_integer)
              if (value != std::floor(value) || value < Limits::min() || value > Limits::max())
                return false;
            static_cast<Element*>(elements)[position] = static_cast<Element>(value);
            return true;
          }};
}

/// In the order of the types' codes.
constexpr Codec kCodecs[] = {codec<float>("<f4"),   codec<int32_t>("<i4"),  codec<Half>("<f2"),
                             codec<int64_t>("<i8"), codec<int8_t>("|i1"),   codec<uint8_t>("|u1"),
                             codec<bool>("|b1"),    codec<double>("<f8"),   codec<Bfloat>(""),
                             codec<int16_t>("<i2"), codec<uint16_t>("<u2"), codec<uint32_t>("<u4"),
                             codec<uint64_t>("<u8")};

} // namespace

bool isFloat(int32_t type) {
  return kCodecs[type].isFloat;
}

long double loadElement(int32_t type, const void* elements, size_t position) {
  return kCodecs[type].load(elements, position);
}

bool storeElement(int32_t type, long double value, void* elements, size_t position) {
  return kCodecs[type].store(value, elements, position);
}

std::string_view numpyName(int32_t type) {
  return kCodecs[type].numpyName;
}

} // namespace nnc::data
