#include "loops/lower_kernel.h"

#include "loops/fill_halo.h"
#include "loops/reduction_loops.h"
#include "loops/transpose_accesses.h"
#include "target/tiling.h"

#include <algorithm>

namespace nnc::loops {
namespace {

/// Handing work to another thread costs about as much as this many vector instructions.
constexpr int64_t kTaskWork = 8192;
constexpr int64_t kMostTasks = 64;

Region wholeOf(const KernelBuilder& builder, Value node) {
  Region region;
  for (const int64_t extent : node->shape)
    region.push_back({0, builder.extent(extent)});
  return region;
}

/// Emits the loops of one stage over one region.
class LoopNest {
public:
  LoopNest(KernelBuilder& builder, KernelBuffers& buffers, const Target& target, Value stage,
           Region region)
      : builder_(builder), buffers_(buffers), target_(target), stage_(stage),
        region_(std::move(region)), extents_(extentsOf(builder.space(), region_)),
        tiling_(chooseTiling(stage, extents_, target)) {
    for (const Tiling::Dimension& dimension : tiling_.dimensions) {
      Index count = 1;
      for (const size_t axis : dimension.axes)
        count = axis == dimension.axes.front() ? region_[axis].count : count * extents_[axis];
      spans_.push_back({0, count});
    }
  }

  void emit() { emitBlocks(0); }

  /// Emits the nest with its outer block loops replaced by the kernel's block number.
  void emitAsKernel(Kernel& kernel) {
    size_t outerLoops = spans_.size();
    for (const Value scratch : scratchStagesOf(stage_)) {
      scratch_.emplace_back(depthOf(scratch), scratch);
      outerLoops = std::min(outerLoops, scratch_.back().first);
    }
    IndexSpace& space = builder_.space();
    Shape counts;
    kernel.blockCount = 1;
    for (size_t i = 0; i < outerLoops; ++i) {
      const int64_t block = tiling_.dimensions[i].block;
      const Index count = space.quotient(spans_[i].count + (block - 1), block);
      counts.push_back(space.range(count).high);
      kernel.blockCount = i == 0 ? count : kernel.blockCount * counts.back();
    }
    kernel.block = space.freeVariable({0, elementCount(counts) - 1});
    outerBlocks_ = space.unflatten(kernel.block, counts);
    emitBlocks(0);
  }

private:
  /// A Scratch stage is computed inside the last block loop that changes what is needed of it.
  size_t depthOf(Value scratch) const {
    IndexSpace space;
    const Point point = space.anyPoint(extents_);
    std::vector<size_t> roots;
    for (const Use& use : usesOf(space, stage_, point, Storage::Scratch))
      if (use.node == scratch)
        for (const Index& index : use.point)
          roots = joined(roots, space.roots(index));
    size_t depth = 0;
    for (size_t i = 0; i < spans_.size(); ++i)
      for (const size_t axis : tiling_.dimensions[i].axes)
        if (const auto variable = point[axis].asVariable())
          if (std::ranges::count(roots, *variable) != 0)
            depth = i + 1;
    return depth;
  }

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
    for (const auto& [at, scratch] : scratch_) {
      if (at == depth) {
        const Region needed = regionNeeded(builder_.space(), scratch, stage_, currentRegion());
        buffers_.holdInScratch(scratch, needed);
        LoopNest(builder_, buffers_, target_, scratch, needed).emit();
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

  void emitTiles(size_t depth, const Turn& turn) {
    if (depth == spans_.size()) {
      emitTile(turn);
      return;
    }
    const int64_t size = tiling_.dimensions[depth].tile;
    const Index count = spans_[depth].count;
    const int64_t tiles = ceilDiv(builder_.space().range(count).high, size);
    builder_.forEachPiece(count, size, narrowing(depth, size, [&](const Index& number) {
                            emitTiles(depth + 1, tiles > 1 ? Turn{number, tiles} : turn);
                          }));
  }

  void emitTile(const Turn& turn) {
    const std::vector<Point> points = pointsOfTile();
    TileEvaluator tile(builder_, buffers_, stage_);
    if (const Value anchor = anchorOf(stage_))
      emitReductionLoops(tile, anchor, tile.pointsOf(anchor, points), tiling_.lanes, turn, target_);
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
  const Target& target_;
  Value stage_;
  Region region_;
  Shape extents_;
  Tiling tiling_;
  /// For each dimension, the part of the region that the loops so far have narrowed it to.
  std::vector<IndexSpan> spans_;
  Point outerBlocks_;
  /// The Scratch stages, and inside how many block loops each is computed.
  std::vector<std::pair<size_t, Value>> scratch_;
};

int64_t blocksPerTask(Value root, int64_t blocks, const Target& target) {
  int64_t work = workOf(root, plannedShape(root), target);
  for (const Value scratch : scratchStagesOf(root))
    work += workOf(scratch, plannedShape(scratch), target);
  const int64_t tasks = std::min({work / kTaskWork, blocks, kMostTasks});
  return tasks < 2 ? 0 : ceilDiv(blocks, tasks);
}

} // namespace

LoweredKernel lowerKernel(Value root, const std::vector<Placement>& placements,
                          const Target& target) {
  Kernel kernel{.lanes = target.lanes, .blockCount = 1};
  kernel.samples = kernel.space.freeVariable({1, root->graph->batch});
  KernelBuilder builder(kernel, kernel.body);
  KernelBuffers buffers(kernel, placements);
  // The parts of a concatenation have already been computed in their places.
  if (root->op != Op::Concat) {
    LoopNest(builder, buffers, target, root, wholeOf(builder, root)).emitAsKernel(kernel);
    kernel.blocksPerTask = blocksPerTask(root, kernel.space.range(kernel.blockCount).high, target);
  }
  if (!root->layout.halo.empty())
    builder.ifWithin(kernel.block, {0, 0},
                     [&] { fillHalo(builder, buffers, root, wholeOf(builder, root)); });
  transposeAccesses(kernel);
  std::vector<Value> passed = buffers.passed();
  return {std::make_shared<const Kernel>(std::move(kernel)), std::move(passed)};
}

} // namespace nnc::loops
