#pragma once

#include "loops/gpu/stage_kernel.h"

namespace nnc::loops::gpu {

/// Emits a whole stage, or the parts of its sums.
void lowerProduct(StageKernel& kernel, const ProductSchedule& schedule, Precision precision);

} // namespace nnc::loops::gpu
