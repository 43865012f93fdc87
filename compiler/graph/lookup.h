#pragma once

#include "graph/graph.h"

/// Indices that are known only at run time, and their checks. A Gather or Scatter never leaves its
/// table; a check is what makes a call report an index that would.
namespace nnc {

/// The indices, as I32. A call fails if one is negative or not below `count` (see Op::CheckIndex).
Value checkedIndices(Value indices, const Extent& count);

/// The slices of `table` along `axis` that `indices` name, whose axes take the place of that one,
/// as in NumPy's `take`. The indices are checked.
Value lookup(Value table, Value indices, size_t axis);

/// The graph with one more result if it checks any index: an I32 scalar of the role Fault, which
/// takes the place of all checks. Whatever prunes or differentiates a graph comes before this.
Graph withFault(const Graph& graph);

} // namespace nnc
