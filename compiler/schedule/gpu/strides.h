#pragma once

#include "graph/graph.h"

/// Neighbouring threads of a GPU should touch neighbouring addresses. These functions find out
/// which variables lead to those.
namespace nnc::gpu {

/// For each variable of the node's domain, how far its first step moves in the buffer behind an
/// operand; 0 if there is no such step. Of several buffers behind it, the largest counts.
Dims stridesThrough(Value node, size_t operand);

/// The same for the operand that has the largest buffer behind it.
Dims mainStrides(Value node);

/// The variables from the largest stride to the smallest, as loops over them should nest. The batch
/// comes first, then those that do not move.
Axes outermostFirst(Axes variables, const Dims& strides, const Shape& domain);

/// The node's reduction variables, numbered as in its domain.
Axes termVariablesOf(Value node);

} // namespace nnc::gpu
