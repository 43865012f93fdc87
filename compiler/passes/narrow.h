#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Computes only the part of each node that the results need, where that is at most half of an
/// axis. A slice so moves up to what it is cut from: a classifier that reads one token runs its
/// last layer for that token alone.
Graph narrow(const Graph& graph, const PassContext& context);

} // namespace nnc
