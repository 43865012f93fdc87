#include "loops/loop_nest.h"

#include "loops/checked_tile.h"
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
        extents_(extentsOf(builder.space(), region_)), tiling_(schedule.tilingFor(extents_)) {
    for (const Index& count : countsOf(builder.space(), tiling_, region_))
      spans_.push_back({0, count});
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
      builder_.forEachPiece(count, size, body);
  }

  void emitTiles(size_t depth, const TileOfPanel& tileOfPanel) {
    if (depth == spans_.size()) {
      emitTile(tileOfPanel);
      return;
    }
    const int64_t size = tiling_.dimensions[depth].tile;
    const Index count = spans_[depth].count;
    const int64_t tiles = ceilDiv(builder_.space().range(count).high, size);
    builder_.forEachPiece(count, size, narrowing(depth, size, [&](const Index& number) {
                            emitTiles(depth + 1,
                                      tiles > 1 ? TileOfPanel{number, tiles} : tileOfPanel);
                          }));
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
    for (const Point& point : points) {
      const Register value = tile.valueAt(stage_, point);
      builder_.store(buffers_.access(stage_, point), value);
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
  Dims extents_;
  const Tiling& tiling_;
  /// For each dimension, the part of the region that the loops so far have narrowed it to.
  std::vector<IndexSpan> spans_;
  Point outerBlocks_;
  /// The stages that are computed inside the block loops.
  std::vector<std::pair<Value, const StageSchedule*>> inner_;
};

} // namespace

std::vector<Index> countsOf(const IndexSpace& space, const Tiling& tiling, const Region& region) {
  const Dims extents = extentsOf(space, region);
  std::vector<Index> counts;
  for (const Tiling::Dimension& dimension : tiling.dimensions) {
    Index& count = counts.emplace_back(1);
    for (const size_t axis : dimension.axes)
      count = axis == dimension.axes.front() ? region[axis].count : count * extents[axis];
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
