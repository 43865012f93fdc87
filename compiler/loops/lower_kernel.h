#pragma once

#include "loops/kernel.h"
#include "loops/placement.h"
#include "loops/threading.h"

namespace nnc::loops {

struct LoweredKernel {
  std::shared_ptr<const Kernel> kernel;
  /// The nodes whose memory a call passes. Null stands for the parts of a stage's sums.
  std::vector<Value> buffers;
  /// For a CPU.
  std::shared_ptr<const Threading> threading;
  /// What one kernel of a stage on a GPU hands to the next.
  int64_t partsBytes = 0;
};

/// The tiled loop nests that compute a group and fill its halos, as the schedule says.
LoweredKernel lowerKernel(const Group& group, const std::vector<Placement>& placements,
                          Schedule schedule);

} // namespace nnc::loops
