#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Replaces a Scatter that adds, and whose indices are a constant that varies only along its axis,
/// by a sum of what a Gather finds through the inverse of those indices. Unlike a Scatter, that can
/// be fused with its neighbours.
Graph invertScatters(const Graph& graph, const PassContext& context);

} // namespace nnc
