#pragma once

#include "graph/graph.h"

/// A Scan's gradient computes the body again. Its products are cheaper to keep from the first time.
namespace nnc {

/// The products of a body, each with what is added to it at once, in the order of the body. Only
/// those count that fit beside the state along its last axis.
std::vector<Value> sumsToKeep(const Graph& body);

/// `scan` on these operands, with longer states: after its own elements along the last axis, each
/// has the `sumsToKeep` of the step that made it.
Value scanKeepingSums(const Node& scan, std::vector<Value> operands);

/// The result of `scan`, taken from that of `scanKeepingSums`.
Value ownStates(const Node& scan, Value keeping);
/// For each of the `sumsToKeep`, its value at each step.
std::vector<Value> keptSums(const Node& scan, Value keeping);

} // namespace nnc
