#pragma once

#include "schedule/nest_cost.h"
#include "schedule/schedule.h"

namespace nnc {

/// Decides what the stages of a nest prefetch. `threads` is the pool that its plan was made for.
void addPrefetches(Nest& nest, const NestPlan& plan, int64_t threads, const Target& target);

} // namespace nnc
