#pragma once

#include "loops/lower_kernel.h"
#include "target/gpu/gpu.h"

namespace nnc::loops::gpu {

/// The kernels that compute a Memory node on a GPU: none for a concatenation, whose parts are in
/// their places already, and two if its sums are cut into parts.
std::vector<LoweredKernel> lowerStage(Value root, const std::vector<Placement>& placements,
                                      const Gpu& gpu);

} // namespace nnc::loops::gpu
