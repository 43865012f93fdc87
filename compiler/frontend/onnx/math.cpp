// Rounding, remainders and trigonometry.

#include "frontend/layers/math.h"

#include "frontend/onnx/operators.h"

#include <array>

namespace nnc::onnx {
namespace {

template <Value (*kFunction)(Value)>
void function(Call& call) {
  call.yield(kFunction(call.input(0)));
}

void mod(Call& call) {
  const auto [a, b] = operandPair(call, Use::Fixed, Use::Fixed);
  checkDivisor(b);
  call.yield(call.flag("fmod") ? elementwise(Op::Rem, {a, b}) : floorMod(a, b));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"Acos", function<acos>},
    {"Acosh", function<acosh>},
    {"Asin", function<asin>},
    {"Asinh", function<asinh>},
    {"Atan", function<atan>},
    {"Atanh", function<atanh>},
    {"Ceil", function<ceil>},
    {"Cos", function<cos>},
    {"Cosh", function<cosh>},
    {"Floor", function<floor>},
    {"Mod", mod, "fmod"},
    {"Round", function<round>},
    {"Sin", function<sin>},
    {"Sinh", function<sinh>},
    {"Tan", function<tan>},
});

} // namespace

std::span<const Operator> mathOperators() {
  return kOperators;
}

} // namespace nnc::onnx
