#pragma once

#include "driver/cluster/cluster.h"
#include "runtime/trainer.h"

namespace nnc {

/// One training step on a batch of which this rank has `part`. All ranks must just have met.
/// Returns the sum of the whole batch's losses.
double sharedStep(Cluster& cluster, runtime::Trainer& trainer, const nnc_any_batch& part,
                  const Share& share);

} // namespace nnc
