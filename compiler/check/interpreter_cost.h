#pragma once

#include "graph/graph.h"

namespace nnc {

/// Rough figures for one run of the interpreter, to tell what is worth trying.
struct InterpreterCost {
  /// In units of one term of a contraction.
  double steps = 0;
  /// The most that is held at once.
  double bytes = 0;
};

InterpreterCost interpreterCost(const Graph& graph, const Sizes& sizes);

} // namespace nnc
