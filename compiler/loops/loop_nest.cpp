#include "loops/loop_nest.h"

#include "loops/checked_tile.h"
#include "loops/element_access.h"
#include "loops/fill_halo.h"
#include "loops/reduction_loops.h"
#include "loops/tile_product.h"
#include "schedule/matrix.h"

#include <algorithm>

namespace nnc::loops {
namespace {

/// Windows may lie wholly in the halo, which is filled from the end of the region's last element.
Region startingInside(KernelBuilder& builder, Value stage, Region region) {
  for (size_t axis = 0; axis < region.size(); ++axis)
    if (!stage->shape[axis].isFixed() && stage->layout.margin(axis).after > 0)
      region[axis].start =
          builder.space().min(region[axis].start, builder.extent(stage->shape[axis]) - 1);
  return region;
}

/// Emits the loops of one stage over one region.
class LoopNest {
public:
  LoopNest(KernelBuilder& builder, KernelBuffers& buffers, int64_t registers, Value stage,
           const StageSchedule& schedule, Region region)
      : builder_(builder), buffers_(buffers), registers_(registers), stage_(stage),
        schedule_(schedule), region_(std::move(region)),
        tiling_(schedule.tilingFor(extentsOf(builder.space(), region_))),
        extents_(neededOf(builder, stage, region_)),
        needed_(neededCounts(builder, stage, tiling_, region_)) {
    // Axes that are walked as one have no gaps between them, whatever their bounds.
    for (size_t i = 0; i < needed_.size(); ++i) {
      const Axes& axes = tiling_.dimensions[i].axes;
      spans_.push_back({0, axes.size() == 1 ? region_[axes[0]].count : needed_[i]});
      if (axes.size() != 1 || tiling_.dimensions[i].tile == 1)
        exactAxes_ = joined(exactAxes_, axes);
    }
  }

  void addInner(Value stage, const StageSchedule& schedule) {
    inner_.emplace_back(stage, &schedule);
  }

  void emit(Point outerBlocks = {}) {
    outerBlocks_ = std::move(outerBlocks);
    emitBlocks(0);
  }

private:
  Region currentRegion() const {
    Region region = region_;
    for (size_t i = 0; i < spans_.size(); ++i)
      if (const Axes& axes = tiling_.dimensions[i].axes; axes.size() == 1)
        region[axes[0]] = {region[axes[0]].start + spans_[i].start, spans_[i].count};
    return region;
  }

  /// Runs `body` for the pieces of one dimension's current span that a run needs.
  void forEachPiece(size_t dimension, int64_t size, const KernelBuilder::PieceBody& body) {
    const auto [start, count] = spans_[dimension];
    const Index& end = needed_[dimension];
    builder_.forNeededPieces(count, end.isConstant() ? count : end - start, size, body);
  }

  /// The body of a loop over pieces of one dimension: narrows it to the piece and goes on.
  KernelBuilder::PieceBody narrowing(size_t dimension, int64_t size,
                                     const std::function<void(const Index&)>& next) {
    return [this, dimension, size, next](const Index& number, const Index& count) {
      narrowed(dimension, {number * size, count}, [&] { next(number); });
    };
  }

  void narrowed(size_t dimension, const IndexSpan& piece, const std::function<void()>& body) {
    const IndexSpan whole = spans_[dimension];
    spans_[dimension] = {whole.start + piece.start, piece.count};
    body();
    spans_[dimension] = whole;
  }

  void emitBlocks(size_t depth) {
    for (const auto& [scratch, schedule] : inner_) {
      if (schedule->depth == depth) {
        const Region needed = startingInside(
            builder_, scratch, regionNeeded(builder_.space(), scratch, stage_, currentRegion()));
        buffers_.holdInScratch(scratch, needed);
        LoopNest(builder_, buffers_, registers_, scratch, *schedule, needed).emit();
        fillHalo(builder_, buffers_, scratch, needed);
      }
    }
    if (depth == spans_.size()) {
      if (tiling_.blocksSums)
        emitParts();
      else if (const std::optional<MatrixTiles>& tiles = tiling_.matrixTiles)
        builder_.withTiles(tiles->rows, tiles->steps, [&] { emitTiles(0, {}); });
      else
        emitTiles(0, {});
      return;
    }
    const int64_t size = tiling_.dimensions[depth].block;
    const Index count = spans_[depth].count;
    const auto body = narrowing(depth, size, [&](const Index&) { emitBlocks(depth + 1); });
    if (depth < outerBlocks_.size())
      builder_.forPiece(outerBlocks_[depth], count, size, body);
    else
      forEachPiece(depth, size, body);
  }

  void emitParts() {
    IndexSpace& space = builder_.space();
    const Value product = anchorOf(stage_);
    const ReductionOrder& order = schedule_.reduction->order;
    const size_t variable = order.loops.front();
    const int64_t size = partOfLoop(product, order, 0);
    const Tiling::Dimension& columns =
        *std::ranges::find(tiling_.dimensions, Axes{*tiling_.lanes.axis}, &Tiling::Dimension::axes);
    const int64_t panels = ceilDiv(columns.block, product->operands[1]->layout.panel->size);
    if (!sums_)
      sums_ = buffers_.addScratch(product->dtype, elementsOf(&Tiling::Dimension::block));
    forEachPart(builder_, product, variable, size, [&](const IndexSpan& span) {
      const Index left = builder_.extent(product->reduction[variable]) - span.start - size;
      emitTiles(0, {.part = PartOfSum{span, space.clamp(1 - left, {0, 1}), panels}});
    });
  }

  int64_t elementsOf(int64_t Tiling::Dimension::* size) const {
    int64_t elements = 1;
    for (const Tiling::Dimension& dimension : tiling_.dimensions)
      elements *= dimension.*size;
    return elements;
  }

  /// The tiles for so many indices of a dimension; at least two. A batch is taken to be full.
  Index tilesInRun(size_t dimension, const Index& count) {
    IndexSpace& space = builder_.space();
    const auto& [axes, tile, block] = tiling_.dimensions[dimension];
    const int64_t most = std::max<int64_t>(ceilDiv(space.range(count).high, tile), 2);
    Shape extents = pick(stage_->shape, axes);
    std::erase(extents, kBatch);
    return isFixed(extents) ? most
                            : space.clamp(space.quotient(count + (tile - 1), tile), {2, most});
  }

  /// `tileOfBlock` numbers the tiles of the loops so far.
  void emitTiles(size_t loop, const TileOfPanel& tileOfPanel, const Index& tileOfBlock = 0) {
    if (loop == spans_.size()) {
      emitTile(tileOfPanel, tileOfBlock);
      return;
    }
    // A product's rows come before its columns, but are the inner loop of a part.
    const size_t depth = tiling_.blocksSums ? spans_.size() - 1 - loop : loop;
    const int64_t size = tiling_.dimensions[depth].tile;
    const Index count = spans_[depth].count;
    const int64_t tiles = ceilDiv(builder_.space().range(count).high, size);
    const auto next = [&](const Index& number) {
      const TileOfPanel own{number, tilesInRun(depth, count), tileOfPanel.part};
      emitTiles(loop + 1, tiles > 1 ? own : tileOfPanel, tileOfBlock * tiles + number);
    };
    if (tiling_.shortTile == 0 || size <= tiling_.shortTile || count.isConstant()) {
      forEachPiece(depth, size, narrowing(depth, size, next));
      return;
    }
    builder_.forLongAndShortPieces(count, size, tiling_.shortTile,
                                   [&](const Index& number, const Index& start, const Index& rows) {
                                     narrowed(depth, {start, rows}, [&] { next(number); });
                                   });
  }

  void emitTile(const TileOfPanel& tileOfPanel, const Index& tileOfBlock) {
    const std::vector<Point> points = pointsOfTile();
    const Index isLastPart = tileOfPanel.part ? tileOfPanel.part->isLast : 1;
    if (schedule_.prefetchesResults)
      builder_.ifWithin(isLastPart, {1, 1},
                        [&] { prefetchResults(builder_, buffers_, stage_, points); });
    if (checkedOf(stage_)) {
      emitCheckedTile(builder_, buffers_, stage_, points, tiling_.lanes.axis, *schedule_.reduction,
                      registers_);
      return;
    }
    TileEvaluator tile(builder_, buffers_, stage_);
    if (tiling_.matrixTiles) {
      multiplyInTileRegisters(tile, points.front());
    } else if (const Value anchor = anchorOf(stage_)) {
      const std::vector<Point> sums = tile.pointsOf(anchor, points);
      emitReductionLoops(tile, anchor, sums, tiling_.lanes, *schedule_.reduction, tileOfPanel,
                         registers_);
      if (tileOfPanel.part)
        addToSumsSoFar(tile, anchor, sums, *tileOfPanel.part, tileOfBlock);
    }
    builder_.ifWithin(isLastPart, {1, 1}, [&] {
      for (const Point& point : points)
        storeElement(builder_, buffers_, stage_, point, tile.valueAt(stage_, point), exactAxes_);
    });
  }

  void multiplyInTileRegisters(TileEvaluator& tile, Point first) {
    const Value product = anchorOf(stage_);
    const auto dimensionOf = [&](const Axes& axes) {
      return std::ranges::find(tiling_.dimensions, axes, &Tiling::Dimension::axes) -
             tiling_.dimensions.begin();
    };
    const MatrixAxes axes = *matrixAxesOf(product);
    const size_t rows = dimensionOf(axes.rows);
    const size_t columns = dimensionOf({axes.columns});
    first[axes.columns] = spans_[columns].start;
    const auto pointAt = [&](const Index& row) { return movedAlong(rows, row, first); };
    if (!sums_)
      sums_ = buffers_.addScratch(product->dtype,
                                  scratchForTiles(*tiling_.matrixTiles, builder_.lanes()));
    emitTileProduct(tile, product, {spans_[rows], needed_[rows], pointAt}, positionsInTile(columns),
                    *tiling_.matrixTiles, *schedule_.reduction, *sums_);
  }

  /// In the order in which a tile that keeps its sums in registers adds their parts.
  void addToSumsSoFar(TileEvaluator& tile, Value anchor, const std::vector<Point>& sums,
                      const PartOfSum& part, const Index& tileOfBlock) {
    Access slot{*sums_, tileOfBlock * elementsOf(&Tiling::Dimension::tile) +
                            builder_.space().lane(builder_.lanes())};
    for (const Point& point : sums) {
      const Register before =
          builder_.select({part.span.start, {0, 0}}, builder_.constant(0, anchor->dtype),
                          builder_.load(slot, false));
      const Register sum = builder_.compute(Opcode::Add, {before, tile.valueAt(anchor, point)});
      builder_.store(slot, sum);
      tile.define(anchor, point, sum);
      slot.offset = slot.offset + builder_.lanes();
    }
  }

  /// The positions along one dimension of the tile's vectors.
  std::vector<Index> positionsInTile(size_t dimension) {
    IndexSpace& space = builder_.space();
    const auto& [start, count] = spans_[dimension];
    const int64_t most = space.range(count).high;
    const Axes& axes = tiling_.dimensions[dimension].axes;
    std::vector<Index> positions;
    if (axes.size() == 1 && axes[0] == tiling_.lanes.axis)
      for (int64_t i = 0; i < most; i += builder_.lanes())
        positions.push_back(start + i + space.lane(std::min(builder_.lanes(), most - i)));
    else // Rows past a run-time count repeat the last one, which spares a second copy of the code.
      for (int64_t i = 0; i < most; ++i)
        positions.push_back(start + space.min(i, count - 1));
    return positions;
  }

  Point movedAlong(size_t dimension, const Index& position, Point point) {
    const Axes& axes = tiling_.dimensions[dimension].axes;
    const Point offsets = builder_.space().unflatten(position, pick(extents_, axes));
    for (size_t i = 0; i < axes.size(); ++i)
      point[axes[i]] = region_[axes[i]].start + offsets[i];
    return point;
  }

  std::vector<Point> pointsOfTile() {
    std::vector<Point> points{Point(region_.size())};
    for (size_t i = 0; i < spans_.size(); ++i) {
      std::vector<Point> more;
      for (const Point& point : points)
        for (const Index& position : positionsInTile(i))
          more.push_back(movedAlong(i, position, point));
      points = std::move(more);
    }
    return points;
  }

  KernelBuilder& builder_;
  KernelBuffers& buffers_;
  int64_t registers_;
  Value stage_;
  const StageSchedule& schedule_;
  Region region_;
  const Tiling& tiling_;
  /// How much of the region lies within the sizes of a run, by axis and by dimension.
  Point extents_;
  std::vector<Index> needed_;
  /// Those along which no tile reaches past the sizes of a run.
  Axes exactAxes_;
  /// For each dimension, the part of the region that the loops so far have narrowed it to.
  std::vector<IndexSpan> spans_;
  Point outerBlocks_;
  /// The buffer in which sums wait: from one part to the next, or on their way from tile registers.
  std::optional<size_t> sums_;
  /// The stages that are computed inside the block loops.
  std::vector<std::pair<Value, const StageSchedule*>> inner_;
};

} // namespace

std::vector<Index> neededCounts(KernelBuilder& builder, Value stage, const Tiling& tiling,
                                const Region& region) {
  const Point ofAxes = neededOf(builder, stage, region);
  std::vector<Index> counts;
  for (const Tiling::Dimension& dimension : tiling.dimensions) {
    Index& count = counts.emplace_back(1);
    for (const size_t axis : dimension.axes)
      count = builder.space().product(count, ofAxes[axis]);
  }
  return counts;
}

void emitNest(KernelBuilder& builder, KernelBuffers& buffers, int64_t registers, const Nest& nest,
              std::span<const Value> stages, const Region& region, const Point& outerBlocks) {
  LoopNest loops(builder, buffers, registers, stages.back(), nest.stages.back(), region);
  for (size_t i = 0; i + 1 < stages.size(); ++i)
    loops.addInner(stages[i], nest.stages[i]);
  loops.emit(outerBlocks);
}

} // namespace nnc::loops
