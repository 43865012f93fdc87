#pragma once

#include "graph/graph.h"

namespace nnc {

/// The parameters that any of `results` is computed from, in the graph's order.
std::vector<Value> parametersUpstreamOf(const Graph& graph, const std::vector<Result>& results);

} // namespace nnc
