#pragma once

#include "graph/graph.h"

#include <functional>

/// Comparing graphs node by node.
namespace nnc::exporting {

/// The node that is reached from `y` by taking these operands in turn, or null.
Value follow(Value y, std::initializer_list<size_t> operands);

using Arguments = std::vector<Value>;

/// Whether `layer` builds just the nodes that lead from `arguments` to `y`. It is called on
/// stand-ins for them in another graph, and may throw UserError. Null arguments stay null.
bool isMadeBy(Value y, const Arguments& arguments,
              const std::function<Value(const Arguments&)>& layer);

/// Whether they compute their results by the same nodes, with the same weights.
bool areAlike(const Graph& first, const Graph& second);

} // namespace nnc::exporting
