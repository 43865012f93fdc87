#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Takes the body of each Scan through the whole pipeline. To a body, the operands that are the
/// same in all steps are weights, and their packing moves out of the loop.
Graph prepareBodies(const Graph& graph, const PassContext& context);

} // namespace nnc
