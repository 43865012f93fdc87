#include "schedule/many_threads.h"

#include "schedule/costs.h"
#include "schedule/matrix.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

/// Stages that all threads compute together take room in each one's scratch.
constexpr int64_t kMostSharedBytes = 8 << 20;
constexpr int64_t kFewestThreads = 4;
/// More blocks along one dimension would not even out the threads' shares any further.
constexpr int64_t kMostPieces = 4 * cost::kManyThreads;

struct Candidate {
  std::vector<NestPlan> nests;
  double cycles = 0;

  void add(const Candidate& next) {
    nests = joined(nests, next.nests);
    cycles += next.cycles;
  }
};

Candidate cheaperOf(Candidate first, Candidate second) {
  return std::move(second.cycles < first.cycles ? second : first);
}

/// The other sizes that the blocks of a dimension may have.
Dims blockSizesFor(const NestPlan& plan, size_t dimension, const Target& target) {
  const auto& [axes, tile, block] = plan.tiling.dimensions[dimension];
  const bool isProduct = matrixAxesOf(anchorOf(plan.root)).has_value();
  const bool hasLanes = axes.size() == 1 && axes[0] == plan.tiling.lanes.axis;
  Dims sizes;
  if (hasLanes) {
    // No block may cross the edge of a panel, and no two threads should write to one cache line.
    const int64_t widest = isProduct || !plan.inner.empty() ? block : tile;
    for (int64_t size = widest - target.lanes; size >= kCacheLineFloats; size -= target.lanes)
      if (widest % size == 0 && (tile % size == 0 || size % tile == 0))
        sizes.push_back(size);
    if (isProduct || !plan.inner.empty())
      return sizes;
  }
  // Such a tile of a plain reduction shares no loads. It only has more sums in flight.
  if (!isProduct && anchorOf(plan.root) && tile > 1 &&
      (plan.tiling.lanes.reductionVariable || plan.root->shape[axes[0]] == kBatch))
    sizes.push_back(1);
  // The rows of a product may also grow, so that a thread reads fewer of its columns.
  const bool mayGrow = isProduct && axes == matrixAxesOf(anchorOf(plan.root))->rows;
  const int64_t tiles = ceilDiv(plan.tiling.extent(dimension), tile);
  for (int64_t pieces = 1; pieces <= std::min(tiles, kMostPieces); ++pieces) {
    const int64_t size = ceilDiv(tiles, pieces) * tile;
    if ((size < block || (mayGrow && size > block)) && std::ranges::count(sizes, size) == 0)
      sizes.push_back(size);
  }
  return sizes;
}

/// Improves the blocks of one dimension after another, and then once more.
Candidate withBestBlocks(NestPlan best, const Target& target) {
  double fewest = cyclesOf(best, cost::kManyThreads, target);
  for (int sweep = 0; sweep < 2; ++sweep) {
    const double before = fewest;
    for (size_t dimension = 0; dimension < best.sharedLoops(); ++dimension) {
      const NestPlan start = best;
      for (const int64_t size : blockSizesFor(start, dimension, target)) {
        NestPlan plan = start;
        resizeBlocks(plan.root, plan.tiling, dimension, size, target);
        if (const double cycles = cyclesOf(plan, cost::kManyThreads, target); cycles < fewest) {
          fewest = cycles;
          best = std::move(plan);
        }
      }
    }
    if (fewest == before)
      break;
  }
  return {{std::move(best)}, fewest};
}

Candidate nestOfItsOwn(Value stage, const Target& target) {
  NestPlan plan{stage, tileWhole(stage, {}, target)};
  Candidate best = withBestBlocks(plan, target);
  // With its columns inside its groups, each group of a product's first operand has one reader.
  const std::optional<MatrixAxes> axes = matrixAxesOf(anchorOf(stage));
  if (!axes || elementCount(pick(plannedSample(stage), axes->groups)) == 1)
    return best;
  auto& dimensions = plan.tiling.dimensions;
  const auto columns = std::ranges::find(dimensions, Axes{axes->columns}, &Tiling::Dimension::axes);
  std::rotate(columns, columns + 1, dimensions.end());
  return cheaperOf(std::move(best), withBestBlocks(plan, target));
}

/// For a plan with inner stages.
Candidate bestWithInnerStages(NestPlan plan, const Target& target) {
  Candidate best = withBestBlocks(plan, target);
  const size_t deepest = std::ranges::max(plan.inner, {}, &NestPlan::Inner::depth).depth;
  if (plan.sharedLoops() == deepest)
    return best;
  for (NestPlan::Inner& inner : plan.inner)
    inner.depth = deepest;
  return cheaperOf(std::move(best), withBestBlocks(plan, target));
}

Candidate bestCandidate(NestPlan rest, const Target& target) {
  std::vector<Candidate> candidates;
  Candidate first;
  int64_t sharedBytes = 0;
  while (!rest.inner.empty()) {
    candidates.emplace_back(first).add(bestWithInnerStages(rest, target));
    const Value stage = rest.inner.front().stage;
    sharedBytes += plannedBytes(stage);
    if (sharedBytes > kMostSharedBytes)
      break;
    first.add(nestOfItsOwn(stage, target));
    rest.inner.erase(rest.inner.begin());
  }
  if (rest.inner.empty())
    candidates.emplace_back(first).add(nestOfItsOwn(rest.root, target));
  return std::ranges::min(candidates, {}, &Candidate::cycles);
}

} // namespace

PlanForMany planForManyThreads(const NestPlan& usual, const Target& target) {
  if (target.mostThreads < kFewestThreads)
    return {};
  // A product inside its reader has no tile registers, and they would add its sums differently.
  Target same = target;
  if (!usual.inner.empty())
    same.tileDots.clear();
  const Candidate best = bestCandidate(usual, same);
  const auto gains = [&](int64_t threads) {
    double cycles = 0;
    for (const NestPlan& nest : best.nests)
      cycles += cyclesOf(nest, threads, target);
    return cycles * cost::kLeastGainOfSecondSchedule < cyclesOf(usual, threads, target);
  };
  int64_t threads = cost::kManyThreads;
  if (!gains(threads))
    return {};
  while (threads > kFewestThreads && gains(threads - 2))
    threads -= 2;
  return threads <= target.mostThreads ? PlanForMany{best.nests, threads} : PlanForMany{};
}

} // namespace nnc
