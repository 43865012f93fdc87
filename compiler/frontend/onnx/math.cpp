// Rounding, remainders and trigonometry.

#include "frontend/layers/math.h"

#include "frontend/onnx/operators.h"

#include <array>

namespace nnc::onnx {
namespace {

void mod(Call& call) {
  const auto [a, b] = operandPair(call, Use::Fixed, Use::Fixed);
  checkDivisor(b);
  call.yield(call.flag("fmod") ? elementwise(Op::Rem, {a, b}) : floorMod(a, b));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"Acos", plain<acos>},
    {"Acosh", plain<acosh>},
    {"Asin", plain<asin>},
    {"Asinh", plain<asinh>},
    {"Atan", plain<atan>},
    {"Atanh", plain<atanh>},
    {"Ceil", plain<ceil>},
    {"Cos", plain<cos>},
    {"Cosh", plain<cosh>},
    {"Floor", plain<floor>},
    {"Mod", mod, "fmod"},
    {"Round", plain<round>},
    {"Sin", plain<sin>},
    {"Sinh", plain<sinh>},
    {"Tan", plain<tan>},
});

} // namespace

std::span<const Operator> mathOperators() {
  return kOperators;
}

} // namespace nnc::onnx
