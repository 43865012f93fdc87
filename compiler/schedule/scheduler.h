#pragma once

#include "schedule/schedule.h"

namespace nnc {

/// The schedule for the kernel that computes a group.
Schedule scheduleKernel(const Group& group, const Target& widest);

} // namespace nnc
