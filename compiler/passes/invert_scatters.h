#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Replaces each ScatterAdd by a sum of what a Gather finds through the inverse of its indices. No
/// kernel then writes to an address that depends on data, and each sum has a fixed order.
///
/// Throws UserError unless the indices are a constant that varies only along the node's axis.
Graph invertScatters(const Graph& graph, const PassContext& context);

} // namespace nnc
