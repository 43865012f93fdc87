#pragma once

#include "loops/formula.h"

/// Conversions between float32 and F16 or BF16, by integer arithmetic. On most targets LLVM would
/// turn its own into calls to the compiler's runtime library.
namespace nnc::loops {

Vector fromHalf(Vector half);
Vector toHalf(Vector x, DType dtype);

} // namespace nnc::loops
