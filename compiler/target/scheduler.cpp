#include "target/scheduler.h"

#include "target/costs.h"
#include "target/many_threads.h"
#include "target/matrix.h"
#include "target/prefetching.h"
#include "target/stage.h"

#include <algorithm>

namespace nnc {
namespace {

std::optional<ReductionSchedule> scheduleReduction(Value stage) {
  const Value anchor = loopedReductionOf(stage);
  if (!anchor)
    return std::nullopt;
  ReductionSchedule reduction{reductionOrderOf(anchor), matrixAxesOf(anchor).has_value()};
  reduction.skipsZeros = reduction.broadcasts && skipsZeros(anchor);
  return reduction;
}

/// How many block loops reach to the last one that changes what `root` needs of a Scratch stage.
size_t depthOf(Value scratch, Value root, const Tiling& tiling) {
  IndexSpace space;
  const Point point = space.anyPoint(tiling.extents);
  std::vector<size_t> roots;
  for (const Use& use : usesOf(space, root, point, Storage::Scratch))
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
  StageSchedule stage{.depth = depth, .reduction = scheduleReduction(scratch)};
  IndexSpace space;
  for (const Region& block : kindsOfBlocks(space, root, tiling, depth)) {
    const Dims extents = extentsOf(space, regionNeeded(space, scratch, root, block));
    if (std::ranges::count(stage.tilings, extents, &Tiling::extents) == 0)
      stage.tilings.push_back(tilePart(scratch, extents, target));
  }
  return stage;
}

NestPlan usualPlan(Value root, const Target& target) {
  const std::vector<Value> inner = scratchStagesOf(root);
  NestPlan plan{root, tileWhole(root, inner, target)};
  for (const Value stage : inner)
    plan.inner.push_back({stage, depthOf(stage, root, plan.tiling)});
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

int64_t tasksFor(const NestPlan& plan, double cyclesAlone) {
  return static_cast<int64_t>(std::clamp(cyclesAlone / cost::kLeastTaskCycles, 1.0,
                                         static_cast<double>(plan.blockCount())));
}

/// `threads` is the pool that the plan was made for.
Nest nestFor(const NestPlan& plan, int64_t mostTasks, int64_t threads, const Target& target) {
  Nest nest{.sharedLoops = plan.sharedLoops(), .mostTasks = mostTasks};
  for (const auto& [stage, depth] : plan.inner)
    nest.stages.push_back(scheduleInside(stage, plan.root, plan.tiling, depth, target));
  nest.stages.push_back({.tilings = {plan.tiling}, .reduction = scheduleReduction(plan.root)});
  addPrefetches(nest, plan, threads, target);
  return nest;
}

} // namespace

Schedule scheduleKernel(Value root, const Target& widest) {
  const Target target = narrowedFor(root, widest);
  Schedule schedule{target.lanes, target.registers};
  if (root->op == Op::Concat)
    return schedule;
  const NestPlan usual = usualPlan(root, target);
  const double cycles = cyclesOf(usual, 1, target);
  const bool isShared = isWorthSharing(cycles, *root->graph);
  schedule.nest = nestFor(usual, isShared ? tasksFor(usual, cycles) : 1, 1, target);
  if (!isShared)
    return schedule;
  const PlanForMany many = planForManyThreads(usual, target);
  schedule.manyThreads = many.threads;
  for (const NestPlan& plan : many.nests)
    schedule.nestsForMany.push_back(
        nestFor(plan, tasksFor(plan, cyclesOf(plan, 1, target)), cost::kManyThreads, target));
  return schedule;
}

} // namespace nnc
