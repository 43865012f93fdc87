#pragma once

#include "target/schedule.h"

namespace nnc {

/// The schedule for the kernel that writes `root`, in a graph that has been through the pipeline.
Schedule scheduleKernel(Value root, const Target& widest);

} // namespace nnc
