#pragma once

#include "loops/gpu/stage_kernel.h"

namespace nnc::loops::gpu {

/// Emits a whole stage, or the parts of its sums.
void lowerReduction(StageKernel& kernel, const ReductionSchedule& schedule);

/// Emits what adds up the parts of the sums, and finishes the stage.
void lowerFinish(StageKernel& kernel, const ReductionSchedule& schedule, int64_t parts);

/// `total` combined with the anchor's term at a point of its domain.
Register addTerm(StageKernel& kernel, const Point& point, Register total);

} // namespace nnc::loops::gpu
