#include "schedule/matrix.h"
#include "schedule/schedule.h"
#include "schedule/stage.h"
#include "support/error.h"

#include <algorithm>
#include <span>

namespace nnc {
namespace {

void verifyTiling(const Tiling& tiling, Value stage, int64_t lanes) {
  Axes walked;
  for (const auto& [axes, tile, block] : tiling.dimensions) {
    ensure(tile >= 1 && block >= 1 && block % tile == 0, "a block is a whole number of tiles");
    if (tiling.lanes.axis && std::ranges::count(axes, *tiling.lanes.axis) != 0)
      ensure(axes.size() == 1 && tile % lanes == 0, "a tile is a whole number of vectors");
    walked = joined(walked, axes);
  }
  ensure(tiling.extents.size() == stage->rank() &&
             std::ranges::is_permutation(walked, allAxes(stage->rank())),
         "a tiling walks each axis once");
  ensure(!isBatched(stage->shape) || walked.front() == 0, "the batch is walked first");
  ensure(!tiling.blocksSums ||
             (matrixAxesOf(anchorOf(stage)) && anchorOf(stage)->shape == stage->shape),
         "only a product without a pool is blocked by parts");
  ensure(!(tiling.lanes.axis && tiling.lanes.reductionVariable), "lanes run along one variable");
}

void verifyReduction(const ReductionSchedule& reduction, Value anchor) {
  Axes listed = joined(reduction.order.loops, reduction.order.unrolled);
  if (reduction.dot) {
    ensure(anchor->reduction.back() == reduction.dot->terms, "an instruction takes all its terms");
    listed.push_back(anchor->reduction.size() - 1);
  }
  for (size_t k = 0; k < anchor->reduction.size(); ++k)
    ensure(std::ranges::count(listed, k) == (anchor->reduction[k] == 1 ? 0 : 1),
           "a reduction walks each of its variables once");
  const bool prefetches =
      reduction.prefetchedPanel != ReductionSchedule::NextPanel::None || reduction.prefetchedRows;
  ensure(!reduction.prefetchedRows || listed.size() == 1, "prefetched rows have one variable");
  ensure(reduction.broadcasts || !(prefetches || reduction.skipsZeros),
         "only a matrix product prefetches or skips zeros");
  ensure(!reduction.broadcasts || matrixAxesOf(anchor), "a matrix product has panels");
}

void verifyNest(const Nest& nest, std::span<const Value> stages, int64_t lanes) {
  for (size_t i = 0; i < stages.size(); ++i) {
    const StageSchedule& stage = nest.stages[i];
    ensure(!stage.tilings.empty(), "each stage has a tiling");
    for (const Tiling& tiling : stage.tilings)
      verifyTiling(tiling, stages[i], lanes);
    const Value anchor = loopedReductionOf(stages[i]);
    ensure(stage.reduction.has_value() == static_cast<bool>(anchor), "each anchor is scheduled");
    if (anchor)
      verifyReduction(*stage.reduction, anchor);
  }
  const size_t loops = nest.tiling().dimensions.size();
  ensure(nest.sharedLoops <= loops && nest.mostTasks >= 1, "threads share loops of the nest");
  for (size_t i = 0; i + 1 < stages.size(); ++i) {
    const size_t depth = nest.stages[i].depth;
    ensure(nest.sharedLoops <= depth && depth <= loops, "a thread computes its own scratch");
    for (size_t reader = i + 1; reader + 1 < stages.size(); ++reader)
      ensure(depth <= nest.stages[reader].depth ||
                 std::ranges::count(scratchStagesOf(stages[reader]), stages[i]) == 0,
             "a stage is computed before it is read");
  }
}

/// Whether the two add up each sum of a stage in the same order.
bool sumAlike(const StageSchedule& a, const StageSchedule& b) {
  const auto orderOf = [](const StageSchedule& stage) {
    const ReductionSchedule reduction = stage.reduction.value_or(ReductionSchedule{});
    return std::tuple(reduction.order.loops, reduction.order.unrolled, reduction.skipsZeros,
                      stage.tilings.front().lanes.reductionVariable,
                      stage.tilings.front().matrixTiles);
  };
  return orderOf(a) == orderOf(b);
}

void verifyNestsForMany(const Schedule& schedule, std::span<const Value> stages) {
  ensure(schedule.manyThreads > 1, "many threads are more than one");
  size_t first = 0;
  for (const Nest& nest : schedule.nestsForMany) {
    ensure(!nest.stages.empty() && first + nest.stages.size() <= stages.size(),
           "many threads compute each stage once");
    verifyNest(nest, stages.subspan(first, nest.stages.size()), schedule.lanes);
    ensure(nest.stages.size() == 1 || &nest == &schedule.nestsForMany.back(),
           "only the last nest computes stages inside its loops");
    for (const StageSchedule& stage : nest.stages)
      ensure(sumAlike(stage, schedule.nests.front().stages[first++]),
             "the order of a sum does not depend on the number of threads");
  }
  ensure(first == stages.size(), "many threads compute every stage");
}

void verifyJointLoops(const JointLoops& joint, const std::vector<Member>& members) {
  ensure(joint.parts.size() == members.size() && joint.blocks.size() == joint.extents.size() &&
             std::ranges::all_of(joint.blocks, [](int64_t block) { return block >= 1; }),
         "joint loops have blocks, and a part for each member");
  for (size_t i = 0; i < members.size(); ++i) {
    const Axes& axes = joint.parts[i].axes;
    ensure(std::ranges::all_of(axes,
                               [&](size_t axis) {
                                 return axis < members[i].root->rank() &&
                                        std::ranges::count(axes, axis) == 1;
                               }) &&
               pick(plannedShape(members[i].root), axes) == joint.extents,
           "each joint loop runs along an axis of each member");
    for (const Read& read : readsOf(members[i])) {
      const size_t writer =
          std::ranges::find(members, read.tensor, &Member::root) - members.begin();
      if (writer == members.size())
        continue;
      ensure(writer < i, "a member is computed before it is read");
      const Axes& written = joint.parts[writer].axes;
      ensure(std::ranges::equal(pick(read.alignedAxis, axes), written) &&
                 (read.tensor->layout.halo.empty() || blocksOwnTheirHalo(read.tensor, written)),
             "a block of the joint loops reads nothing that another writes");
    }
  }
}

} // namespace

void verify(const Schedule& schedule, const Group& group) {
  const std::vector<Member>& members = group.members;
  ensure(schedule.nests.size() == members.size(), "each member has a nest");
  for (size_t i = 0; i < members.size(); ++i) {
    const std::vector<Value> stages = members[i].stages();
    ensure(schedule.nests[i].stages.size() == stages.size(), "each stage is scheduled once");
    if (!stages.empty())
      verifyNest(schedule.nests[i], stages, schedule.lanes);
  }
  ensure(schedule.joint ? schedule.nestsForMany.empty() : members.size() == 1,
         "several nests share joint loops, on any number of threads");
  if (schedule.joint)
    verifyJointLoops(*schedule.joint, members);
  if (!schedule.nestsForMany.empty())
    verifyNestsForMany(schedule, members.front().stages());
}

} // namespace nnc
