#include "loops/loop_nest.h"

#include "loops/checked_tile.h"
#include "loops/element_access.h"
#include "loops/fill_halo.h"
#include "loops/reduction_loops.h"

#include <algorithm>

namespace nnc::loops {
namespace {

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
      const IndexSpan whole = spans_[dimension];
      spans_[dimension] = {whole.start + number * size, count};
      next(number);
      spans_[dimension] = whole;
    };
  }

  void emitBlocks(size_t depth) {
    for (const auto& [scratch, schedule] : inner_) {
      if (schedule->depth == depth) {
        const Region needed = regionNeeded(builder_.space(), scratch, stage_, currentRegion());
        buffers_.holdInScratch(scratch, needed);
        LoopNest(builder_, buffers_, registers_, scratch, *schedule, needed).emit();
        fillHalo(builder_, buffers_, scratch, needed);
      }
    }
    if (depth == spans_.size()) {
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

  void emitTiles(size_t depth, const TileOfPanel& tileOfPanel) {
    if (depth == spans_.size()) {
      emitTile(tileOfPanel);
      return;
    }
    const int64_t size = tiling_.dimensions[depth].tile;
    const Index count = spans_[depth].count;
    const int64_t tiles = ceilDiv(builder_.space().range(count).high, size);
    const auto body = narrowing(depth, size, [&](const Index& number) {
      emitTiles(depth + 1, tiles > 1 ? TileOfPanel{number, tiles} : tileOfPanel);
    });
    if (tiling_.shortTile != 0 && size > tiling_.shortTile && !count.isConstant())
      builder_.forEachPieceOrShortOne(count, size, tiling_.shortTile, body);
    else
      forEachPiece(depth, size, body);
  }

  void emitTile(const TileOfPanel& tileOfPanel) {
    const std::vector<Point> points = pointsOfTile();
    if (schedule_.prefetchesResults)
      prefetchResults(builder_, buffers_, stage_, points);
    if (checkedOf(stage_)) {
      emitCheckedTile(builder_, buffers_, stage_, points, tiling_.lanes.axis, *schedule_.reduction,
                      registers_);
      return;
    }
    TileEvaluator tile(builder_, buffers_, stage_);
    if (const Value anchor = anchorOf(stage_))
      emitReductionLoops(tile, anchor, tile.pointsOf(anchor, points), tiling_.lanes,
                         *schedule_.reduction, tileOfPanel, registers_);
    for (const Point& point : points)
      storeElement(builder_, buffers_, stage_, point, tile.valueAt(stage_, point));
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

  std::vector<Point> pointsOfTile() {
    std::vector<Point> points{Point(region_.size())};
    for (size_t i = 0; i < spans_.size(); ++i) {
      const Axes& axes = tiling_.dimensions[i].axes;
      std::vector<Point> more;
      for (Point& point : points) {
        for (const Index& position : positionsInTile(i)) {
          const Point offsets = builder_.space().unflatten(position, pick(extents_, axes));
          for (size_t j = 0; j < axes.size(); ++j)
            point[axes[j]] = region_[axes[j]].start + offsets[j];
          more.push_back(point);
        }
      }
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
  /// For each dimension, the part of the region that the loops so far have narrowed it to.
  std::vector<IndexSpan> spans_;
  Point outerBlocks_;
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
