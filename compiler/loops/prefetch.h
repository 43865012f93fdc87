#pragma once

#include "loops/tile_evaluator.h"
#include "schedule/schedule.h"

/// The prefetches that a schedule may ask for. `points` are those of a register tile.
namespace nnc::loops {

/// One part of a product's sums, in a nest that is blocked by parts.
struct PartOfSum {
  /// Of the outermost reduction variable.
  IndexSpan span;
  /// 1 or 0.
  Index isLast;
  /// The panels that a block passes over before the next part.
  int64_t panels = 1;
};

/// Which of the tiles that pass over the same panel of a product this is.
struct TileOfPanel {
  Index number;
  Index count = 1;
  /// If they pass over only a part of it.
  std::optional<PartOfSum> part;
};

/// For one step of a product's reduction, in which the variables have the values `taps`.
void prefetchOperands(TileEvaluator& tile, Value product, const std::vector<Point>& points,
                      const Point& taps, const ReductionSchedule& schedule,
                      const TileOfPanel& tileOfPanel);

void prefetchResults(KernelBuilder& builder, KernelBuffers& buffers, Value stage,
                     const std::vector<Point>& points);

} // namespace nnc::loops
