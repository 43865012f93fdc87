#include "schedule/tiling.h"

#include "schedule/costs.h"
#include "schedule/matrix.h"
#include "schedule/reduction_order.h"
#include "schedule/stage.h"
#include "schedule/tile_shape.h"

#include <algorithm>
#include <ranges>

namespace nnc {
namespace {

using Dimension = Tiling::Dimension;

/// Enough blocks to keep a few threads evenly busy.
constexpr int64_t kWantedBlocks = 16;

/// What is tiled.
enum class Scope {
  Whole,      ///< All of a stage, whose blocks threads share.
  JointBlock, ///< What a member computes for one block of its group's joint loops.
  Inner,      ///< What one block of its reader needs of an inner stage, which suits the caches.
};

void moveBatchFirst(Value root, std::vector<Dimension>& dimensions) {
  const auto batch = std::ranges::find_if(dimensions, [&](const Dimension& dimension) {
    return !dimension.axes.empty() && root->shape[dimension.axes.front()] == kBatch;
  });
  if (batch != dimensions.end())
    std::rotate(dimensions.begin(), batch, batch + 1);
}

/// A tile that may cross the end of a sample works out the address of each row, which a short sum
/// does not repay. Returns fewer rows that do not, if they still hide the latency.
int64_t rowsWithinSamples(const MatrixShape& matrix, RegisterTile tile, int64_t samples,
                          const Target& target) {
  constexpr int64_t kShortSum = 32;
  if (samples == 1 || matrix.terms > kShortSum)
    return tile.rows;
  for (int64_t rows = tile.rows; rows * matrix.window * tile.vectors >= target.multiplyAddsInFlight;
       --rows)
    if (matrix.rows / samples % rows == 0)
      return rows;
  return tile.rows;
}

/// Rows in blocks that stay in cache while each panel of the second operand passes over them.
std::vector<Dimension> tileMatrix(Value root, Value product, const MatrixAxes& axes,
                                  const Tiling& tiling, Scope scope, const Target& target) {
  const Dims& extents = tiling.extents;
  const MatrixShape matrix = matrixOf(root, product, axes, extents);
  const int64_t width =
      tiling.matrixTiles ? MatrixTiles::kSide * target.lanes : tileWidthOf(product, matrix, target);
  const int64_t samples = isBatched(pick(root->shape, axes.rows)) ? extents[0] : 1;
  const int64_t tile =
      tiling.matrixTiles
          ? MatrixTiles::kSide * tiling.matrixTiles->rows
          : rowsWithinSamples(matrix,
                              bestRegisterTile(matrix, ceilDiv(width, target.lanes), target),
                              samples, target);

  const int64_t tiles = ceilDiv(matrix.rows, tile);
  int64_t tilesInBlock = tiles;
  if (scope != Scope::Inner) {
    const int64_t groups = elementCount(pick(extents, axes.groups));
    const int64_t tileBytes = ceilDiv(bytesPerRow(product, axes), groups) * matrix.window * tile;
    const int64_t weightBytes =
        elementCount(plannedSample(product->operands[1])) * bytesOf(product->operands[1]->dtype);
    // Small weights stay in L2 anyway, so the rows can be kept closer.
    const bool weightsStay = weightBytes <= target.level2Bytes / 4;
    const int64_t cacheBytes = weightsStay ? target.level1Bytes : target.level2Bytes;
    const int64_t otherBlocks = weightsStay ? groups : groups * ceilDiv(matrix.columns, width);
    const int64_t blocks = scope == Scope::Whole ? ceilDiv(kWantedBlocks, otherBlocks) : 1;
    tilesInBlock = evenPiece(tiles, std::min(cacheBytes / 2 / tileBytes, ceilDiv(tiles, blocks)));
  }

  std::vector<Dimension> dimensions{{axes.rows, tile, tile * tilesInBlock},
                                    {{axes.columns}, width, width}};
  for (const size_t axis : axes.groups)
    dimensions.push_back({{axis}});
  return dimensions;
}

/// Blocks that make the root ask for one strip of rows and one tile of columns of a Scratch product
/// at a time.
Dims blockForStrips(Value root, Value stage, const MatrixAxes& axes, const Dims& tile,
                    const Target& target) {
  const Value product = anchorOf(stage);
  Dims strip = isTransform(product->operands[0]) ? stripOf(product, axes, target)
                                                 : bandOf(stage, axes, target);
  strip[axes.columns] =
      std::max(product->operands[1]->layout.panel->size,
               tileWidthOf(product, matrixOf(stage, product, axes, strip), target));

  const Dims extents = plannedShape(root);
  const auto needed = [&](size_t axis, int64_t tiles) {
    IndexSpace space;
    Region region;
    for (size_t i = 0; i < extents.size(); ++i)
      region.push_back({0, std::min(tile[i] * (i == axis ? tiles : 1), extents[i])});
    return extentsOf(space, regionNeeded(space, stage, root, region));
  };
  Dims block = tile;
  for (size_t axis = 0; axis < block.size(); ++axis) {
    const Dims least = needed(axis, 1);
    const auto fits = [&](int64_t tiles) {
      const Dims wanted = needed(axis, tiles);
      return std::ranges::all_of(allAxes(strip.size()), [&](size_t i) {
        return wanted[i] <= std::max(strip[i], least[i]);
      });
    };
    const int64_t all = ceilDiv(extents[axis], tile[axis]);
    const auto counts = std::views::iota(int64_t{1}, all + 1);
    const auto most =
        static_cast<int64_t>(std::ranges::partition_point(counts, fits) - counts.begin());
    // Blocks along the columns have to start where panels do.
    block[axis] *=
        needed(axis, all)[axes.columns] > least[axes.columns] ? most : evenPiece(all, most);
  }
  return block;
}

/// Blocks that are whole along inner axes, with just enough work in each.
Dims blockForWork(Value root, const Axes& order, const Dims& tile, const Dims& extents,
                  const Target& target) {
  Dims block = tile;
  int64_t tiles = cost::kBlockInstructions / workOf(root, tile, target);
  for (const size_t axis : std::views::reverse(order)) {
    const int64_t all = ceilDiv(extents[axis], tile[axis]);
    block[axis] *= evenPiece(all, tiles);
    tiles /= all;
  }
  return block;
}

std::vector<Dimension> tileAxes(Value root, const Lanes& lanes, const Dims& extents,
                                const std::vector<Value>& scratch, const Target& target) {
  Axes order = root->layout.orderFor(root->rank());
  const std::optional<MatrixAxes> strips =
      scratch.empty() ? std::nullopt : matrixAxesOf(anchorOf(scratch.back()));
  if (strips && lanes.axis)
    order = movedLast(order, {*lanes.axis});

  const Dims tile = tileShape(root, order, lanes, extents, target);
  const Dims block = strips ? blockForStrips(root, scratch.back(), *strips, tile, target)
                            : blockForWork(root, order, tile, extents, target);
  std::vector<Dimension> dimensions;
  for (const size_t axis : order)
    dimensions.push_back({{axis}, tile[axis], block[axis]});
  return dimensions;
}

/// With long sums, few rows fit in the cache, and each block of them has to fetch all the panels.
/// A part of the sums leaves room for more rows, at the price of fetching those for every few
/// panels.
void blockLongSums(Value root, Value product, const MatrixAxes& axes, Tiling& tiling,
                   const Target& target) {
  Dimension& rows = *std::ranges::find(tiling.dimensions, axes.rows, &Dimension::axes);
  Dimension& columns = *std::ranges::find(tiling.dimensions, Axes{axes.columns}, &Dimension::axes);
  const MatrixShape matrix = matrixOf(root, product, axes, tiling.extents);
  const ReductionOrder order = reductionOrderOf(product);
  if (order.loops.empty() || product->shape != root->shape || matrix.rows <= 2 * rows.tile ||
      columns.tile != product->operands[1]->layout.panel->size)
    return;
  const int64_t parts =
      ceilDiv(plannedReduction(product)[order.loops.front()], partOfLoop(product, order, 0));
  const int64_t groups = elementCount(pick(plannedShape(product), axes.groups));
  const int64_t rowBytes = ceilDiv(bytesPerRow(product, axes), groups);
  const int64_t panelBytes =
      matrix.terms * columns.tile * termsAtOnce(product) * bytesOf(product->operands[1]->dtype);
  const int64_t cacheBytes = target.level2Bytes / 2;
  const int64_t wantedRows = std::min(matrix.rows, cost::kRowsForEachLane * target.lanes);
  if (parts == 1 || (wantedRows * rowBytes <= cacheBytes && panelBytes <= cacheBytes))
    return;
  tiling.blocksSums = true;
  rows.block = rows.tile * evenPiece(ceilDiv(matrix.rows, rows.tile),
                                     cacheBytes / (ceilDiv(rowBytes, parts) * rows.tile));
  columns.block = columns.tile * cost::kPanelsInBlock;
}

Tiling chooseTiling(Value root, const Dims& extents, Scope scope, const std::vector<Value>& inner,
                    const Target& target) {
  Tiling tiling{.extents = extents, .lanes = chooseLanes(root, target)};
  const Value anchor = anchorOf(root);
  const std::optional<MatrixAxes> axes = matrixAxesOf(anchor);
  if (scope == Scope::Whole && inner.empty())
    tiling.matrixTiles = matrixTilesFor(root, target);
  tiling.dimensions = axes ? tileMatrix(root, anchor, *axes, tiling, scope, target)
                           : tileAxes(root, tiling.lanes, extents, inner, target);
  if (axes && scope != Scope::Inner && inner.empty() && !tiling.matrixTiles)
    blockLongSums(root, anchor, *axes, tiling, target);
  moveBatchFirst(root, tiling.dimensions);
  return tiling;
}

} // namespace

Tiling tileWhole(Value root, const std::vector<Value>& inner, const Target& target) {
  return chooseTiling(root, plannedShape(root), Scope::Whole, inner, target);
}

Tiling tileJointBlock(Value root, const std::vector<Value>& inner, const Dims& extents,
                      const Target& target) {
  if (inner.empty())
    return chooseTiling(root, extents, Scope::JointBlock, inner, target);
  Tiling tiling = tileWhole(root, inner, target);
  tiling.extents = extents;
  return tiling;
}

Tiling tilePart(Value stage, const Dims& extents, const Target& target) {
  return chooseTiling(stage, extents, Scope::Inner, {}, target);
}

void resizeBlocks(Value root, Tiling& tiling, size_t dimension, int64_t size,
                  const Target& target) {
  Dimension& resized = tiling.dimensions[dimension];
  resized.block = size;
  if (size >= resized.tile)
    return;
  resized.tile = size;
  // A narrower tile of a product leaves registers for more rows.
  const Value product = anchorOf(root);
  if (const std::optional<MatrixAxes> axes = matrixAxesOf(product); axes && !tiling.matrixTiles) {
    Dimension& rows = *std::ranges::find(tiling.dimensions, axes->rows, &Dimension::axes);
    const MatrixShape matrix = matrixOf(root, product, *axes, tiling.extents);
    rows.tile = bestRegisterTile(matrix, size / target.lanes, target).rows;
    rows.block = roundUp(rows.block, rows.tile);
  }
}

void chooseShortTile(Value root, Tiling& tiling, const Target& target) {
  const Value product = anchorOf(root);
  const std::optional<MatrixAxes> axes = matrixAxesOf(product);
  if (!axes || tiling.matrixTiles)
    return;
  const auto tileOf = [&](const Axes& own) {
    return std::ranges::find(tiling.dimensions, own, &Dimension::axes)->tile;
  };
  const int64_t sumsPerRow = matrixOf(root, product, *axes, tiling.extents).window *
                             ceilDiv(tileOf({axes->columns}), target.lanes);
  const int64_t rows = ceilDiv(target.multiplyAddsInFlight, sumsPerRow);
  // A batch is usually full, so it does not repay the second copy of the code.
  Shape extents = pick(root->shape, axes->rows);
  std::erase(extents, kBatch);
  tiling.shortTile = !isFixed(extents) && rows < tileOf(axes->rows) ? rows : 0;
}

int64_t workOf(Value root, const Dims& extents, const Target& target) {
  const auto whole = static_cast<double>(elementCount(plannedShape(root)));
  double work = 0;
  for (const Value node : nodesOfStage(root)) {
    // Whatever is smaller than the root is recomputed for each of its elements.
    const int64_t points = elementCount(plannedDomain(node));
    if (node->kind() != OpKind::Source)
      work += std::max(static_cast<double>(points), whole);
  }
  const double share = static_cast<double>(elementCount(extents)) / whole;
  return 1 + static_cast<int64_t>(work * share / static_cast<double>(target.lanes));
}

} // namespace nnc
