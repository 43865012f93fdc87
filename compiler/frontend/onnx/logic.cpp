// Comparisons, logic and operations on bits.

#include "frontend/layers/math.h"
#include "frontend/onnx/operators.h"
#include "support/error.h"

#include <array>
#include <limits>

namespace nnc::onnx {
namespace {

Value greater(Operand a, Operand b) {
  return less(b, a);
}

Value greaterOrEqual(Operand a, Operand b) {
  return lessOrEqual(b, a);
}

void yieldTruth(Call& call, Value truth) {
  call.yield(cast(truth, DType::Bool));
}

template <Value (*kTest)(Operand, Operand)>
void comparison(Call& call) {
  const auto [a, b] = operandPair(call, Use::Fixed, Use::Fixed);
  yieldTruth(call, kTest(a, b));
}

template <Value (*kTest)(Value)>
void predicate(Call& call) {
  yieldTruth(call, kTest(call.input(0, Use::Fixed)));
}

void isInfinite(Call& call) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value x = call.input(0, Use::Fixed);
  const auto detects = [&](const std::string& sign, double infinity) {
    return call.integer("detect_" + sign, 1) != 0 ? equal(x, infinity) : less(x, x);
  };
  yieldTruth(call, maximum(detects("positive", kInfinity), detects("negative", -kInfinity)));
}

template <Op kOp>
void bitwise(Call& call) {
  const auto [a, b] = operandPair(call, Use::Fixed, Use::Fixed);
  call.yield(elementwise(kOp, {a, b}));
}

Value complement(Value x) {
  return -x - 1;
}

void bitShift(Call& call) {
  const auto [x, count] = operandPair(call, Use::Fixed, Use::Fixed);
  const std::string direction = call.text("direction", "");
  if (direction.empty())
    fail("the attribute direction is missing");
  if (direction == "LEFT")
    return call.yield(elementwise(Op::ShiftLeft, {x, count}));
  const auto shifted = [by = count](Value bits) { return elementwise(Op::ShiftRight, {bits, by}); };
  // A negative number has ones shifted in.
  call.yield(isSignedInteger(x->dtype)
                 ? select(less(x, 0), complement(shifted(complement(x))), shifted(x))
                 : shifted(x));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"And", bitwise<Op::And>, kOldBroadcast},
    {"BitShift", bitShift, "direction=LEFT|RIGHT"},
    {"BitwiseAnd", bitwise<Op::And>},
    {"BitwiseNot", [](Call& call) { call.yield(complement(call.input(0))); }},
    {"BitwiseOr", bitwise<Op::Or>},
    {"BitwiseXor", bitwise<Op::Xor>},
    {"Equal", comparison<equal>, kOldBroadcast},
    {"Greater", comparison<greater>, kOldBroadcast},
    {"GreaterOrEqual", comparison<greaterOrEqual>},
    {"IsInf", isInfinite, "detect_negative detect_positive"},
    {"IsNaN", predicate<isNan>},
    {"Less", comparison<less>, kOldBroadcast},
    {"LessOrEqual", comparison<lessOrEqual>},
    {"Not", predicate<logicalNot>},
    {"Or", bitwise<Op::Or>, kOldBroadcast},
    {"Xor", bitwise<Op::Xor>, kOldBroadcast},
});

} // namespace

std::span<const Operator> logicOperators() {
  return kOperators;
}

} // namespace nnc::onnx
