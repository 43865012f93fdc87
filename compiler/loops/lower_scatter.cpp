#include "loops/lower_scatter.h"

#include "loops/gpu/stage_kernel.h"
#include "loops/table_index.h"
#include "loops/tile_evaluator.h"
#include "loops/vector_math.h"
#include "loops/verify_accesses.h"
#include "schedule/scatter_schedule.h"
#include "support/error.h"

namespace nnc::loops {
namespace {

/// How many parts lie along each axis.
Dims partCounts(Value scatter, const ScatterSchedule& schedule) {
  Dims counts = plannedShape(scatter);
  for (size_t axis = 0; axis < counts.size(); ++axis)
    counts[axis] = ceilDiv(counts[axis], schedule.part[axis]);
  return counts;
}

/// Emits the code for one part of the result.
class ScatterPart {
public:
  ScatterPart(TileEvaluator& tile, Value scatter, const ScatterSchedule& schedule)
      : tile_(tile), builder_(tile.builder()), scatter_(scatter), schedule_(schedule),
        part_(scatter->rank()), point_(scatter->rank()) {
    ensure(scatter->layout == Layout{}, "a scatter's result is row-major");
  }

  void emit(const Index& number) {
    choosePart(builder_.space().unflatten(number, partCounts(scatter_, schedule_)), 0);
  }

private:
  using Body = std::function<void()>;

  void choosePart(const Point& numbers, size_t axis) {
    if (axis == part_.size()) {
      clear();
      update();
      return;
    }
    const int64_t size = schedule_.part[axis];
    const Index extent = builder_.extent(scatter_->shape[axis]);
    const Interval exists{1, builder_.space().range(extent).high};
    builder_.ifWithin(extent - numbers[axis] * size, exists, [&] {
      builder_.forPiece(numbers[axis], extent, size, [&](const Index& number, const Index& count) {
        part_[axis] = {number * size, count};
        choosePart(numbers, axis + 1);
      });
    });
  }

  /// Runs `body` with `point_` at each place of the region along the axes from `axis` to `end`.
  void walk(const Region& region, size_t axis, size_t end, const Body& body) {
    if (axis == end) {
      tile_.scoped(body);
      return;
    }
    const int64_t width = axis == laneAxis_ ? builder_.lanes() : 1;
    builder_.forEachPiece(region[axis].count, width, [&](const Index& step, const Index& lanes) {
      point_[axis] = region[axis].start + step * width + builder_.space().lane(lanes.constant());
      walk(region, axis + 1, end, body);
    });
  }

  void clear() {
    laneAxis_ = schedule_.laneAxis;
    const Register neutral = builder_.constant(scatter_->outsideValue(), scatter_->dtype);
    walk(part_, 0, part_.size(),
         [&] { builder_.store(tile_.buffers().access(scatter_, point_), neutral); });
  }

  void update() {
    const Value indices = scatter_->operands[1];
    Region updates = part_;
    // The axes from this one on share an index, which is tested outside their loops.
    size_t firstShared = 0;
    for (size_t axis = 0; axis < updates.size(); ++axis) {
      if (axis == scatter_->axis || scatter_->shape[axis] == 1)
        updates[axis] = {0, builder_.extent(indices->shape[axis])};
      if (axis == scatter_->axis || indices->shape[axis] != 1)
        firstShared = axis + 1;
    }
    if (laneAxis_ < firstShared)
      laneAxis_.reset();

    walk(updates, 0, firstShared, [&] {
      const TableIndex index =
          tableIndex(builder_, tile_.operandAt(scatter_, 1, point_), part_[scatter_->axis]);
      builder_.ifNonZero(index.isInside, [&] {
        const Index row =
            builder_.indexOf(index.value, {0, plannedShape(scatter_)[scatter_->axis] - 1});
        walk(updates, firstShared, updates.size(), [&] { combineInto(row); });
      });
    });
  }

  void combineInto(const Index& row) {
    Point target = point_;
    for (size_t axis = 0; axis < target.size(); ++axis)
      if (scatter_->shape[axis] == 1)
        target[axis] = 0;
    target[scatter_->axis] = row;
    const Access place = tile_.buffers().access(scatter_, target);
    const Register update = tile_.operandAt(scatter_, 0, point_);
    builder_.store(place, builder_.compute(opcodeOf(scatter_->combiner),
                                           {builder_.load(place, false), update}));
  }

  TileEvaluator& tile_;
  KernelBuilder& builder_;
  Value scatter_;
  const ScatterSchedule& schedule_;
  Region part_;
  Point point_;
  std::optional<size_t> laneAxis_;
};

} // namespace

LoweredKernel lowerScatter(Value scatter, const std::vector<Placement>& placements,
                           const Target& target) {
  const ScatterSchedule schedule = scheduleScatter(scatter, target);
  const int64_t parts = elementCount(partCounts(scatter, schedule));
  Kernel kernel{.lanes = target.lanes, .blockCount = parts, .description = toString(schedule)};
  kernel.space.addSizes(scatter->graph->sizes);
  kernel.block = kernel.space.freeVariable({0, parts - 1});
  KernelBuilder builder(kernel, kernel.body);
  KernelBuffers buffers(kernel, placements);
  TileEvaluator tile(builder, buffers, scatter);
  ScatterPart(tile, scatter, schedule).emit(kernel.block);
  verifyAccesses(kernel, buffers.sizesOfPassed());

  const Threading threading{{.nests = {{.mostTasks = std::min(schedule.threads, parts)}}}};
  return {std::make_shared<const Kernel>(std::move(kernel)), buffers.passed(),
          std::make_shared<const Threading>(threading)};
}

LoweredKernel lowerScatter(Value scatter, const std::vector<Placement>& placements,
                           const Gpu& gpu) {
  const ScatterSchedule schedule = scheduleScatter(scatter, gpu);
  const int64_t parts = elementCount(partCounts(scatter, schedule));
  const gpu::Schedule withoutFinish;
  gpu::StageKernel kernel(scatter, withoutFinish, true, placements);
  const Index block = kernel.launchBlocks({ceilDiv(parts, schedule.threads)})[0];
  const Index number = block * schedule.threads + kernel.launchThreads({schedule.threads})[0];
  KernelBuilder& builder = kernel.builder();
  builder.ifWithin(number, {0, parts - 1}, [&] {
    ScatterPart(kernel.evaluator(), scatter, schedule)
        .emit(builder.space().clamp(number, {0, parts - 1}));
  });
  return kernel.take(toString(schedule));
}

} // namespace nnc::loops
