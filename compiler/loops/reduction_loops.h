#pragma once

#include "loops/prefetch.h"

namespace nnc::loops {

/// Emits one loop nest for all of the anchor's points together, with an accumulator each, and tells
/// the evaluator the results. That alone makes the inner loop of a matrix product, of a convolution
/// with a pool behind it, of a depthwise window and of a sum. If `tileOfPanel` has a part, the
/// results are that part of each sum.
void emitReductionLoops(TileEvaluator& tile, Value anchor, std::vector<Point> points,
                        const Lanes& lanes, const ReductionSchedule& schedule,
                        const TileOfPanel& tileOfPanel, int64_t registers);

/// Emits a loop over the parts of one of the anchor's reduction variables that a run needs.
void forEachPart(KernelBuilder& builder, Value anchor, size_t variable, int64_t size,
                 const std::function<void(const IndexSpan&)>& body);

} // namespace nnc::loops
