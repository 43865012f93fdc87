#pragma once

#include "graph/build.h"

/// Elementwise functions that are compositions of primitives. Like `less`, the tests give 1 or 0 in
/// the type of their operands.
namespace nnc {

Value lessOrEqual(Operand a, Operand b);
Value logicalNot(Value x);
Value isNan(Value x);

/// From halfway to the even number.
Value round(Value x);
Value floor(Value x);
Value ceil(Value x);
/// As Python's `%`: the result has the sign of the divisor.
Value floorMod(Value dividend, Value divisor);

Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value sinh(Value x);
Value cosh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);

} // namespace nnc
