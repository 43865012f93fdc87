#pragma once

#include "export/network.h"
#include "graph/graph.h"

namespace nnc::exporting {

/// Takes a graph for inference, whose parameters have their values. Throws UserError for what ONNX
/// cannot say.
std::unique_ptr<Network> translate(const Graph& graph);

} // namespace nnc::exporting
