#pragma once

#include "loops/kernel.h"
#include "loops/placement.h"

namespace nnc::loops {

struct LoweredKernel {
  std::shared_ptr<const Kernel> kernel;
  /// The nodes whose memory a call passes.
  std::vector<Value> buffers;
};

/// The tiled loop nest that computes a Memory node and fills its halo.
LoweredKernel lowerKernel(Value root, const std::vector<Placement>& placements,
                          const Target& target);

} // namespace nnc::loops
