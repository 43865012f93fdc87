#pragma once

#include "schedule/nest_cost.h"

namespace nnc {

struct PlanForMany {
  /// Empty if the usual plan does about as well.
  std::vector<NestPlan> nests;
  /// The smallest pool for which they are better.
  int64_t threads = 0;
};

/// Looks for a better way to share a kernel among many threads than its usual plan, whose blocks
/// suit one core's caches. It tries other sizes of blocks, computing inner stages again for each
/// block so that more loops can be shared, and computing them first, by all threads together.
PlanForMany planForManyThreads(const NestPlan& usual, const Target& target);

} // namespace nnc
