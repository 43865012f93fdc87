#pragma once

#include "loops/gpu/stage_kernel.h"

namespace nnc::loops::gpu {

/// Emits a whole stage, or the parts of its sums.
void lowerProduct(StageKernel& kernel, const ProductSchedule& schedule, const Gpu& gpu);

} // namespace nnc::loops::gpu
