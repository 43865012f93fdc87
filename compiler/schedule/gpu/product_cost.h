#pragma once

#include "schedule/gpu/schedule.h"

namespace nnc::gpu {

/// With the kernel that adds up its parts. Empty if a block would run out of registers or shared
/// memory.
std::optional<double> estimateCycles(const ProductSchedule& schedule, const Gpu& gpu);

} // namespace nnc::gpu
