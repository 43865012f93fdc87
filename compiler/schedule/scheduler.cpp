#include "schedule/scheduler.h"

#include "schedule/costs.h"
#include "schedule/many_threads.h"
#include "schedule/matrix.h"
#include "schedule/prefetching.h"
#include "schedule/stage.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

std::optional<ReductionSchedule> scheduleReduction(Value stage, const Target& target) {
  const Value anchor = loopedReductionOf(stage);
  if (!anchor)
    return std::nullopt;
  ReductionSchedule reduction{reductionOrderOf(anchor), matrixAxesOf(anchor).has_value()};
  if (termsAtOnce(anchor) > 1) {
    reduction.dot = target.dotFor(anchor->operands[0]->dtype, anchor->operands[1]->dtype);
    if (!reduction.dot || reduction.dot->terms != termsAtOnce(anchor))
      fail("this CPU has no instruction for panels of depth {}", termsAtOnce(anchor));
    reduction.dot->right = anchor->operands[1]->dtype;
  }
  reduction.skipsZeros = reduction.broadcasts && skipsZeros(anchor);
  return reduction;
}

/// How many block loops reach to the last one that changes what `root` needs of a Scratch stage.
size_t depthOf(Value scratch, Value root, const Tiling& tiling) {
  IndexSpace space;
  const Point point = space.anyPoint(tiling.extents);
  std::vector<size_t> roots;
  for (const Use& use : usesOf(space, root, point, isScratch))
    if (use.node == scratch)
      for (const Index& index : use.point)
        roots = joined(roots, space.roots(index));
  size_t depth = 0;
  for (size_t i = 0; i < tiling.dimensions.size(); ++i)
    for (const size_t axis : tiling.dimensions[i].axes)
      if (const auto variable = point[axis].asVariable())
        if (std::ranges::count(roots, *variable) != 0)
          depth = i + 1;
  return depth;
}

/// The regions that the first `depth` block loops narrow a stage to: whole blocks, and then each
/// combination with short last ones.
std::vector<Region> kindsOfBlocks(IndexSpace& space, Value root, const Tiling& tiling,
                                  size_t depth) {
  std::vector<Region> regions(1);
  for (const int64_t extent : tiling.extents)
    regions[0].push_back({0, extent});
  for (size_t i = 0; i < depth; ++i) {
    const auto& [axes, tile, block] = tiling.dimensions[i];
    if (axes.size() != 1 || tiling.extents[axes[0]] <= block)
      continue;
    const auto [whole, rest] = std::div(tiling.extents[axes[0]], block);
    for (size_t j = 0, count = regions.size(); j < count; ++j) {
      regions[j][axes[0]] = {space.freeVariable({0, whole - 1}) * block, block};
      if (rest != 0 && root->shape[axes[0]] != kBatch) {
        Region last = regions[j];
        last[axes[0]] = {whole * block, rest};
        regions.push_back(std::move(last));
      }
    }
  }
  return regions;
}

StageSchedule scheduleInside(Value scratch, Value root, const Tiling& tiling, size_t depth,
                             const Target& target) {
  StageSchedule stage{.depth = depth, .reduction = scheduleReduction(scratch, target)};
  IndexSpace space;
  for (const Region& block : kindsOfBlocks(space, root, tiling, depth)) {
    const Dims extents = extentsOf(space, regionNeeded(space, scratch, root, block));
    if (std::ranges::count(stage.tilings, extents, &Tiling::extents) == 0)
      stage.tilings.push_back(tilePart(scratch, extents, target));
  }
  return stage;
}

NestPlan planFor(const Member& member, Tiling tiling) {
  NestPlan plan{member.root, std::move(tiling)};
  for (const Value stage : member.inner)
    plan.inner.push_back({stage, depthOf(stage, member.root, plan.tiling)});
  return plan;
}

bool isWorthSharing(double cycles, const Graph& graph) {
  if (cycles < cost::kLeastSharedCycles || cycles >= cost::kLeastSharedCyclesIfSmall)
    return cycles >= cost::kLeastSharedCycles;
  int64_t operations = 0;
  return std::ranges::any_of(graph.nodes(), [&](Value node) {
    if (node->kind() != OpKind::Source)
      operations += elementCount(plannedDomain(node));
    return operations > cost::kSmallProgramOperations;
  });
}

int64_t tasksFor(int64_t blocks, double cyclesAlone) {
  return static_cast<int64_t>(
      std::clamp(cyclesAlone / cost::kLeastTaskCycles, 1.0, static_cast<double>(blocks)));
}

/// `threads` is the pool that the plan was made for.
Nest nestFor(const NestPlan& plan, int64_t mostTasks, int64_t threads, const Target& target) {
  Nest nest{.sharedLoops = plan.sharedLoops(), .mostTasks = mostTasks};
  for (const auto& [stage, depth] : plan.inner)
    nest.stages.push_back(scheduleInside(stage, plan.root, plan.tiling, depth, target));
  nest.stages.push_back(
      {.tilings = {plan.tiling}, .reduction = scheduleReduction(plan.root, target)});
  for (size_t i = 0; i < nest.stages.size(); ++i)
    for (Tiling& tiling : nest.stages[i].tilings)
      chooseShortTile(i < plan.inner.size() ? plan.inner[i].stage : plan.root, tiling, target);
  addPrefetches(nest, plan, threads, target);
  return nest;
}

void scheduleAlone(const Member& member, const Target& target, Schedule& schedule) {
  const NestPlan usual = planFor(member, tileWhole(member.root, member.inner, target));
  const double cycles = cyclesOf(usual, 1, target);
  const bool isShared = isWorthSharing(cycles, *member.root->graph);
  schedule.nests = {nestFor(usual, isShared ? tasksFor(usual.blockCount(), cycles) : 1, 1, target)};
  if (!isShared)
    return;
  const PlanForMany many = planForManyThreads(usual, target);
  schedule.manyThreads = many.threads;
  for (const NestPlan& plan : many.nests)
    schedule.nestsForMany.push_back(nestFor(
        plan, tasksFor(plan.blockCount(), cyclesOf(plan, 1, target)), cost::kManyThreads, target));
}

void scheduleJointly(const Group& group, const Target& target, Schedule& schedule) {
  const JointLoops& joint = schedule.joint.emplace(*group.joint);
  if (isWorthSharing(group.cycles, *group.members.front().root->graph))
    schedule.jointTasks = tasksFor(joint.blockCount(), group.cycles);
  for (size_t i = 0; i < group.members.size(); ++i) {
    const auto& [root, inner] = group.members[i];
    const Dims block = joint.blockOf(i, plannedShape(root));
    const NestPlan plan = planFor(group.members[i], tileJointBlock(root, inner, block, target));
    // Its prefetches are those of a shared nest, if other threads will read its result.
    Nest nest = nestFor(plan, joint.parts[i].isLocal ? 1 : schedule.jointTasks, 1, target);
    schedule.nests.push_back({std::move(nest.stages)});
  }
}

} // namespace

Schedule scheduleKernel(const Group& group, const Target& widest) {
  std::vector<Value> stages;
  for (const Member& member : group.members)
    stages = joined(stages, member.stages());
  const Target target = narrowedFor(stages, widest);
  Schedule schedule{target.lanes, target.registers};
  if (stages.empty())
    schedule.nests.emplace_back();
  else if (group.joint)
    scheduleJointly(group, target, schedule);
  else
    scheduleAlone(group.members.front(), target, schedule);
  return schedule;
}

} // namespace nnc
