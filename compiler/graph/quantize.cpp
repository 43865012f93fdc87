#include "graph/quantize.h"

#include "graph/build.h"

#include <limits>

namespace nnc {

Value quantize(Value x, Value scale, Value zeroPoint) {
  constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
  const DType type = zeroPoint->dtype;
  const Value steps = elementwise(Op::Round, {x / scale});
  const Value shifted = steps + cast(zeroPoint, DType::F32);
  return cast(
      minimum(maximum(shifted, convertedTo(type, -kInfinity)), convertedTo(type, kInfinity)), type);
}

Value dequantize(Value q, Value scale, Value zeroPoint) {
  return centered(q, zeroPoint, DType::F32) * scale;
}

Value centered(Value q, Value zeroPoint, DType wide) {
  const Value widened = cast(q, wide);
  return zeroPoint ? widened - cast(zeroPoint, wide) : widened;
}

} // namespace nnc
