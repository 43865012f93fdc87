#pragma once

#include "graph/op.h"
#include "loops/formula.h"

namespace nnc::loops {

/// Emits a transcendental op on float32 as plain arithmetic, because LLVM would turn its own into
/// calls to libm. Each errs by a few units in the last place, except that the error of Pow grows
/// with the logarithm of its result, to about 1e-5. Only Pow reads `y`.
Vector transcendental(Op op, Vector x, Vector y);

} // namespace nnc::loops
