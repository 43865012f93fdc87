#include "frontend/layers/math.h"

namespace nnc {
namespace {

/// From here on, asinh and acosh grow as the logarithm does. Below it, squares cannot overflow.
constexpr double kLogarithmicFrom = 1 << 20;

Value growthPastLimit(Value x) {
  return log(maximum(kLogarithmicFrom, x) * (1 / kLogarithmicFrom));
}

/// exp(x) / 2, which stays finite a little longer than exp(x).
Value halfExp(Value x) {
  const Value root = exp(x * 0.5);
  return root * (root * 0.5);
}

} // namespace

Value lessOrEqual(Operand a, Operand b) {
  return maximum(less(a, b), equal(a, b));
}

Value logicalNot(Value x) {
  return equal(x, 0);
}

Value isNan(Value x) {
  return logicalNot(equal(x, x));
}

Value round(Value x) {
  return isFloat(x->dtype) ? elementwise(Op::Round, {x}) : x;
}

Value floor(Value x) {
  return isFloat(x->dtype) ? elementwise(Op::Floor, {x}) : x;
}

Value ceil(Value x) {
  return -floor(-x);
}

Value floorMod(Value dividend, Value divisor) {
  const Value rest = elementwise(Op::Rem, {dividend, divisor});
  const Value hasOtherSign = select(less(divisor, 0), less(0, rest), less(rest, 0));
  return select(hasOtherSign, rest + divisor, rest);
}

Value sin(Value x) {
  return elementwise(Op::Sin, {x});
}

Value cos(Value x) {
  return elementwise(Op::Cos, {x});
}

Value tan(Value x) {
  return sin(x) / cos(x);
}

Value asin(Value x) {
  return atan(x / sqrt((1 - x) * (1 + x)));
}

Value acos(Value x) {
  return atan(sqrt((1 - x) / (1 + x))) * 2;
}

Value atan(Value x) {
  return elementwise(Op::Atan, {x});
}

Value sinh(Value x) {
  return tanh(x) * cosh(x); // The difference of exponentials would cancel near 0.
}

Value cosh(Value x) {
  return halfExp(x) + halfExp(-x);
}

Value asinh(Value x) {
  // Unlike abs and sign, selections have the right slope at 0.
  const Value isNegative = less(x, 0);
  const Value size = select(isNegative, -x, x);
  const Value near = minimum(size, kLogarithmicFrom);
  const Value y = log1p(near + near * near / (1 + sqrt(1 + near * near))) + growthPastLimit(size);
  return select(isNegative, -y, y);
}

Value acosh(Value x) {
  const Value excess = minimum(x, kLogarithmicFrom) - 1;
  return log1p(excess + sqrt(excess) * sqrt(excess + 2)) + growthPastLimit(x);
}

Value atanh(Value x) {
  return (log1p(x) - log1p(-x)) * 0.5;
}

} // namespace nnc
