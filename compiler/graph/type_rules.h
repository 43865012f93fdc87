#pragma once

#include "graph/graph.h"

namespace nnc {

/// Throws UserError unless the node's attributes, type and operands fit together.
void checkTypes(const Node& node);

/// Throws UserError if no tensor can have that many axes.
void checkRank(size_t rank);

/// The shape that NumPy's rules give two operands, in calls where their extents agree. Throws
/// UserError if there is none.
Shape broadcastShapes(const Shape& left, const Shape& right);

/// The shape of a Gather's result. Throws UserError if the operands do not fit.
Shape gatheredShape(const Shape& table, const Shape& indices, size_t axis);

} // namespace nnc
