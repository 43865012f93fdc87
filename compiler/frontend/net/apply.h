#pragma once

#include "graph/graph.h"

#include <map>

/// The layers and losses of the `.net` language, for graphs that come from elsewhere.
namespace nnc {

/// Calls a layer that has no parameters, most often a block of the prelude:
/// `applyLayer("lrn", {x}, {{"size", 5}, {"k", 2}})`. The new nodes get the graph's current origin.
/// The result has the type of the first tensor. Throws UserError if the arguments do not fit.
Value applyLayer(std::string_view name, const std::vector<Value>& tensors,
                 const std::map<std::string, double>& options = {});

/// Gives a graph that has no loss the one written as in a `loss` statement: "hinge(margin=2)".
void applyLoss(Graph& graph, std::string_view loss);

} // namespace nnc
