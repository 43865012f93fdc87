#pragma once

#include "loops/tile_evaluator.h"
#include "schedule/schedule.h"

namespace nnc::loops {

/// The rows of a product that one register tile covers. They count through all row axes as one.
struct TileRows {
  IndexSpan span;
  /// How many rows the run needs in all.
  Index needed;
  /// The product's point for a row, in the tile's first column.
  std::function<Point(const Index& row)> pointAt;
};

/// The floats or integers of scratch that `emitTileProduct` needs.
int64_t scratchForTiles(const MatrixTiles& tiles, int64_t lanes);

/// Like emitReductionLoops, but with the sums in tile registers. They pass through the `scratch`
/// buffer on their way to the evaluator. `vectors` are the tile's positions along the columns.
void emitTileProduct(TileEvaluator& tile, Value product, const TileRows& rows,
                     const std::vector<Index>& vectors, const MatrixTiles& tiles,
                     const ReductionSchedule& schedule, size_t scratch);

} // namespace nnc::loops
