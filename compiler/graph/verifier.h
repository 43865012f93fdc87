#pragma once

#include "graph/graph.h"

namespace nnc {

/// A broken rule, and the node or else the result that breaks it.
struct Violation {
  std::string message;
  Value node;
  /// A position in the graph's results.
  size_t result = 0;
  /// Nothing is malformed, but something is too large.
  bool isPastLimit = false;
};

/// Checks what `Graph::add` cannot or does not: names, results, layouts, and sizes at the
/// graph's bounds.
std::optional<Violation> findViolation(const Graph& graph);

/// For a graph that nnc has made. Throws InternalError if there is a violation, but UserError if
/// that is only a size, which the model and its bounds decide.
void verify(const Graph& graph);

} // namespace nnc
