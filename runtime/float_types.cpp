#include "runtime/float_types.h"

#include "runtime/numbers.h"

#include <cstring>

namespace nnc::runtime {
namespace {

template <typename Stored, auto toFloat>
constexpr FloatType floatType(std::string_view name) {
  return {name, sizeof(Stored), [](const char* elements, std::span<float> values) {
            for (size_t i = 0; i < values.size(); ++i) {
              Stored element;
              std::memcpy(&element, elements + i * sizeof element, sizeof element);
              values[i] = toFloat(element);
            }
          }};
}

float fromDouble(double value) {
  return static_cast<float>(value);
}

constexpr FloatType kFloatTypes[] = {{"F32", sizeof(float), nullptr},
                                     floatType<uint16_t, fromHalf>("F16"),
                                     floatType<uint16_t, fromBfloat>("BF16"),
                                     floatType<double, fromDouble>("F64")};

} // namespace

const FloatType* findFloatType(std::string_view name) {
  const FloatType* type = std::ranges::find(kFloatTypes, name, &FloatType::name);
  return type != std::end(kFloatTypes) ? type : nullptr;
}

} // namespace nnc::runtime
