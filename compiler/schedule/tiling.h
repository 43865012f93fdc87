#pragma once

#include "graph/access.h"
#include "schedule/lanes.h"
#include "schedule/matrix_tiles.h"

namespace nnc {

/// The loop nest of a stage. Each dimension is cut into blocks that suit the caches, and each
/// block into tiles that are computed in registers:
///
///     for each block of dimension 0, 1, ...
///       for each tile of dimension 0, 1, ...
///         compute and store the tile
struct Tiling {
  struct Dimension {
    /// Several axes are walked as one, so that a tile may cross the end of a row.
    Axes axes;
    int64_t tile = 1;
    int64_t block = 1;
  };

  /// Of the region that it was made for.
  Dims extents;
  /// The one with the batch axis comes first.
  std::vector<Dimension> dimensions;
  Lanes lanes;
  /// Whether each block of a product goes over all its tiles, panel by panel, for one part of the
  /// sums after another. The operands of a part then stay in cache, however long the sums are.
  bool blocksSums = false;
  /// For a product whose number of rows varies: the rows of a smaller tile, which takes the last
  /// few. 0 if there is none.
  int64_t shortTile = 0;
  /// If present, a product's sums are in tile registers and not in vectors.
  std::optional<MatrixTiles> matrixTiles;

  int64_t extent(size_t dimension) const {
    return elementCount(pick(extents, dimensions[dimension].axes));
  }
  int64_t blockCount(size_t dimension) const {
    return ceilDiv(extent(dimension), dimensions[dimension].block);
  }
};

/// For all of a stage, in blocks that suit the stages that are computed inside them.
Tiling tileWhole(Value root, const std::vector<Value>& inner, const Target& target);

/// The same for one block of a group's joint loops.
Tiling tileJointBlock(Value root, const std::vector<Value>& inner, const Dims& extents,
                      const Target& target);

/// For the part of an inner stage that one block of its reader needs.
Tiling tilePart(Value stage, const Dims& extents, const Target& target);

/// Makes a dimension's blocks, and if need be its tiles, this large.
void resizeBlocks(Value root, Tiling& tiling, size_t dimension, int64_t size, const Target& target);

/// Sets `shortTile` to the fewest rows that still hide the latency of the multiply-adds.
void chooseShortTile(Value root, Tiling& tiling, const Target& target);

/// A rough count of the vector instructions that a stage runs for those extents.
int64_t workOf(Value root, const Dims& extents, const Target& target);

} // namespace nnc
