#pragma once

#include "graph/graph.h"

namespace nnc {

/// Which of a reduction's variables are loops, outermost first, and which are unrolled inside them.
/// Both count from the node's first reduction variable.
struct ReductionOrder {
  Axes loops;
  Axes unrolled;
};

ReductionOrder reductionOrderOf(Value node);

} // namespace nnc
