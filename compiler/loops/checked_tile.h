#pragma once

#include "loops/kernel_buffers.h"
#include "loops/kernel_builder.h"
#include "schedule/schedule.h"

namespace nnc::loops {

/// Emits a register tile of a stage with an Op::Checked. Each vector of channels is computed and
/// stored from the estimates, and then once more from the exact values if the estimates fail their
/// test (see floor_test.h). `exact` is the schedule of the exact sums.
void emitCheckedTile(KernelBuilder& builder, KernelBuffers& buffers, Value root,
                     const std::vector<Point>& points, std::optional<size_t> laneAxis,
                     const ReductionSchedule& exact, int64_t registers);

} // namespace nnc::loops
