#pragma once

#include "schedule/gpu/schedule.h"

namespace nnc::gpu {

/// The tiles and parts with the fewest estimated cycles. Empty unless the stage's anchor is a
/// product of matrices that are large enough for tensor cores.
std::optional<ProductSchedule> scheduleProduct(Value root, const Gpu& gpu);

} // namespace nnc::gpu
