#pragma once

#include "schedule/gpu/schedule.h"

namespace nnc::gpu {

/// For a stage whose results are walked along `results`.
ReductionSchedule scheduleReduction(Value root, const Axes& results, const Gpu& gpu);

/// For the kernel that adds up a stage's parts, each of which is dense along `results`.
ReductionSchedule scheduleFinish(Value root, const Axes& results, int64_t parts, const Gpu& gpu);

} // namespace nnc::gpu
