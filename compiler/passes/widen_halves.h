#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Rewrites arithmetic on F16 and BF16 as float32 arithmetic between casts, so that a sum is
/// rounded only once. Afterwards those types are only moved, selected and cast.
Graph widenHalves(const Graph& graph, const PassContext& context);

} // namespace nnc
