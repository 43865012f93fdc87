#pragma once

#include "graph/graph.h"

/// There is no quantised type: a tensor of small integers stands for floats by plain arithmetic.
/// Passes recognise that arithmetic in exactly the form that these functions build.
///
/// The scale is F32, and the zero point has the type of the integers. Both broadcast as the
/// operands of elementwise ops do, and may be computed at run time.
namespace nnc {

/// See Op::RoundWithin.
Value roundWithin(Value x, Interval bounds, DType dtype);
Interval roundingBoundsOf(Value rounding);
/// The values of an integer type of at most 32 bits.
Interval limitsOf(DType dtype);

/// `round(x / scale) + zeroPoint`, in the type of the zero point and within its limits. NaN gives
/// the lowest value.
Value quantize(Value x, Value scale, Value zeroPoint);

/// `(cast<f32>(q) - cast<f32>(zeroPoint)) * scale`. A null zero point is not subtracted.
Value dequantize(Value q, Value scale, Value zeroPoint);

/// `cast(q) - cast(zeroPoint)` in a wider type, or without a zero point just `cast(q)`.
Value centered(Value q, Value zeroPoint, DType wide);

} // namespace nnc
