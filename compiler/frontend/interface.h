#pragma once

#include "graph/graph.h"

namespace nnc {

/// Throws UserError unless the C interface can describe the model: IR may hold any graph, but a
/// caller's buffers are dense, and the runtime sizes labels and probes by convention.
/// docs/graph-ir.md lists the rules. `model` is pruned.
void checkInterface(const Graph& model, bool forTraining);

} // namespace nnc
