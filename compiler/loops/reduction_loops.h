#pragma once

#include "loops/tile_evaluator.h"
#include "target/schedule.h"

namespace nnc::loops {

/// Which of the tiles that pass over the same panel of a product this is.
struct TileOfPanel {
  Index number;
  int64_t count = 1;
};

/// Emits one loop nest for all of the anchor's points together, with an accumulator each, and tells
/// the evaluator the results. That alone makes the inner loop of a matrix product, of a convolution
/// with a pool behind it, of a depthwise window and of a sum.
void emitReductionLoops(TileEvaluator& tile, Value anchor, std::vector<Point> points,
                        const Lanes& lanes, const ReductionSchedule& schedule,
                        const TileOfPanel& tileOfPanel, int64_t registers);

} // namespace nnc::loops
