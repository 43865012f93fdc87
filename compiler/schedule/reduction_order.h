#pragma once

#include "graph/graph.h"

namespace nnc {

/// Which of a reduction's variables are loops, outermost first, and which are unrolled inside them.
/// Both count from the node's first reduction variable. One that an instruction takes whole is
/// neither.
struct ReductionOrder {
  Axes loops;
  Axes unrolled;
};

ReductionOrder reductionOrderOf(Value node);

/// Rounding errors grow with the length of a sum, so a long one is added up in parts. This is how
/// many indices of the loop at `depth` a part has, if each step takes `width` of them.
int64_t partOfLoop(Value node, const ReductionOrder& order, size_t depth, int64_t width = 1);

} // namespace nnc
