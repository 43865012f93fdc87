#include "graph/quantize.h"

#include "graph/build.h"

namespace nnc {

Value roundWithin(Value x, Interval bounds, DType dtype) {
  return x->graph->add({.op = Op::RoundWithin, .dtype = dtype, .shape = x->shape},
                       {x, scalarLike(x, bounds.low), scalarLike(x, bounds.high)});
}

Interval roundingBoundsOf(Value rounding) {
  return {static_cast<int64_t>(*rounding->operands[1]->splat()),
          static_cast<int64_t>(*rounding->operands[2]->splat())};
}

Interval limitsOf(DType dtype) {
  const int64_t end = int64_t{1} << infoOf(dtype).digits;
  return {isSignedInteger(dtype) ? -end : 0, end - 1};
}

Value quantize(Value x, Value scale, Value zeroPoint) {
  const Value steps = elementwise(Op::Round, {x / scale});
  return roundWithin(steps + cast(zeroPoint, DType::F32), limitsOf(zeroPoint->dtype),
                     zeroPoint->dtype);
}

Value dequantize(Value q, Value scale, Value zeroPoint) {
  return centered(q, zeroPoint, DType::F32) * scale;
}

Value centered(Value q, Value zeroPoint, DType wide) {
  const Value widened = cast(q, wide);
  return zeroPoint ? widened - cast(zeroPoint, wide) : widened;
}

} // namespace nnc
