#pragma once

#include "passes/winograd_plan.h"

namespace nnc {

/// With fewer strips of tiles, threads would have too few to share.
inline constexpr int64_t kFewestStrips = 6;

/// Adds the nodes that compute a convolution by a plan with tiled windows, and in floats check the
/// result. `bias` is only for that check: the result does not include it.
Value winogradForm(const Convolution& convolution, const WinogradPlan& plan, Value bias,
                   const Surroundings& around);

} // namespace nnc
