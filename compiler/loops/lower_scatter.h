#pragma once

#include "loops/lower_kernel.h"
#include "target/target.h"

namespace nnc::loops {

/// The kernel that computes a Scatter, which is the only kind to write where its data says.
LoweredKernel lowerScatter(Value scatter, const std::vector<Placement>& placements,
                           const Target& target);
LoweredKernel lowerScatter(Value scatter, const std::vector<Placement>& placements, const Gpu& gpu);

} // namespace nnc::loops
