#include "schedule/nest_cost.h"

#include "schedule/costs.h"
#include "schedule/matrix.h"
#include "schedule/stage.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace nnc {
namespace {

/// The extents of so many blocks of each dimension. Axes that are walked as one fill up from the
/// innermost.
Dims extentsOfBlocks(const Tiling& tiling, const Dims& blocks) {
  Dims extents = tiling.extents;
  for (size_t i = 0; i < blocks.size(); ++i) {
    int64_t count = blocks[i] * tiling.dimensions[i].block;
    for (const size_t axis : std::views::reverse(tiling.dimensions[i].axes)) {
      extents[axis] = std::min(count, tiling.extents[axis]);
      count = ceilDiv(count, tiling.extents[axis]);
    }
  }
  return extents;
}

/// The time of a whole block of the shared loops, once its operands have arrived.
double blockCycles(const NestPlan& plan, const Target& target) {
  const Tiling& tiling = plan.tiling;
  const size_t shared = plan.sharedLoops();
  const Dims extents = extentsOfBlocks(tiling, Dims(shared, 1));
  // Along axes that are walked as one, those extents are rounded up to whole rows.
  double exact = 1 / static_cast<double>(elementCount(extents));
  for (size_t i = 0; i < tiling.dimensions.size(); ++i)
    exact *= static_cast<double>(i < shared ? std::min(tiling.dimensions[i].block, tiling.extent(i))
                                            : tiling.extent(i));
  double cycles = cost::kBlockCycles + exact * arithmeticCycles(plan.root, extents, target);
  double scratchHeld = 0;
  double scratchWritten = 0;
  for (const auto& [stage, depth] : plan.inner) {
    double times = 1;
    for (size_t i = shared; i < depth; ++i)
      times *= static_cast<double>(tiling.blockCount(i));
    const Dims needed = extentsNeeded(stage, plan.root, extentsOfBlocks(tiling, Dims(depth, 1)));
    cycles += times * arithmeticCycles(stage, needed, target);
    const auto bytes = static_cast<double>(elementCount(needed) * bytesOf(stage->dtype));
    scratchHeld += bytes;
    scratchWritten += times * bytes;
  }
  // Scratch that does not fit in L2 goes out to L3 and comes back.
  const double spilled =
      std::max(1 - static_cast<double>(target.level2Bytes) / 2 / std::max(scratchHeld, 1.0), 0.0);
  return cycles + 2 * spilled * scratchWritten / cost::kSharedBytesPerCycle;
}

/// The bytes that so many blocks read and write outside the thread's scratch.
double footprintOf(const NestPlan& plan, const Dims& blocks) {
  std::map<size_t, int64_t> bytes;
  const auto addReads = [&](Value stage, const Dims& extents) {
    IndexSpace space;
    for (const Use& use : usesOf(space, stage, space.anyPoint(extents))) {
      if (!isBuffer(use.node) || std::ranges::count(plan.inner, use.node, &NestPlan::Inner::stage))
        continue;
      Dims read = plannedShape(use.node);
      for (size_t axis = 0; axis < read.size(); ++axis)
        read[axis] = std::min(read[axis], space.range(use.point[axis]).size());
      // The hardware fetches a panel's rows whole, and otherwise cache lines in pairs.
      const Layout& layout = use.node->layout;
      if (layout.panel && !skipsZeros(anchorOf(stage)))
        read[layout.panel->axis] = roundUp(read[layout.panel->axis], layout.panel->size);
      else if (const Axes order = layout.orderFor(read.size()); !order.empty())
        read[order.back()] = std::min(roundUp(read[order.back()], 2 * kCacheLineFloats),
                                      plannedShape(use.node)[order.back()]);
      int64_t& most = bytes[use.node->id];
      most = std::max(most, elementCount(read) * bytesOf(use.node->dtype));
    }
  };
  const Dims extents = extentsOfBlocks(plan.tiling, blocks);
  addReads(plan.root, extents);
  for (const NestPlan::Inner& inner : plan.inner)
    addReads(inner.stage, extentsNeeded(inner.stage, plan.root, extents));
  double total = 0;
  for (const auto& [node, count] : bytes)
    total += static_cast<double>(count);
  return total;
}

/// The bytes that reach a thread from outside its L2.
double trafficOf(const NestPlan& plan, Dims share, const Target& target) {
  const double once = footprintOf(plan, share);
  const auto cache = static_cast<double>(target.level2Bytes);
  const auto outermost = std::ranges::find_if(share, [](int64_t blocks) { return blocks > 1; });
  if (once <= cache || outermost == share.end())
    return once;
  // What does not fit is fetched again in each turn of the outermost loop.
  const auto turns = static_cast<double>(std::exchange(*outermost, 1));
  const double turn = footprintOf(plan, share);
  return turn > cache ? turns * turn : once;
}

} // namespace

Dims extentsNeeded(Value stage, Value root, const Dims& extents) {
  IndexSpace space;
  Region region;
  for (const int64_t extent : extents)
    region.push_back({0, extent});
  return extentsOf(space, regionNeeded(space, stage, root, region));
}

double arithmeticCycles(Value stage, const Dims& extents, const Target& target) {
  const Value product = anchorOf(stage);
  const std::optional<MatrixAxes> axes = matrixAxesOf(product);
  if (!axes)
    return static_cast<double>(workOf(stage, extents, target)) * cost::kCyclesPerInstruction;
  const MatrixShape matrix = matrixOf(stage, product, *axes, extents);
  const int64_t width = std::min(tileWidthOf(product, matrix, target), matrix.columns);
  double step = bestRegisterTile(matrix, ceilDiv(width, target.lanes), target).cycles;
  if (extents[axes->columns] <
      std::min(product->operands[1]->layout.panel->size, plannedShape(stage)[axes->columns]))
    step *= cost::kPartOfPanelFactor;
  // With few rows, the panels cannot come from L2 as fast as they are used. A single row reads
  // them only once, which counts as traffic.
  if (rowCountOf(product) > 1)
    step = std::max(step, static_cast<double>(matrix.columns * bytesOf(product->dtype)) /
                              cost::kLevel2BytesPerCycle);
  if (skipsZeros(product))
    step += cost::kZeroTestCycles * static_cast<double>(ceilDiv(matrix.columns, width));
  return step * (static_cast<double>(matrix.terms) + cost::kTileOverheadSteps) *
         static_cast<double>(elementCount(pick(extents, axes->groups)));
}

size_t NestPlan::sharedLoops() const {
  size_t loops = tiling.dimensions.size();
  for (const Inner& each : inner)
    loops = std::min(loops, each.depth);
  return loops;
}

int64_t NestPlan::blockCount() const {
  return elementCount(shareOf(1));
}

Dims NestPlan::shareOf(int64_t threads) const {
  Dims share(sharedLoops());
  for (size_t i = 0; i < share.size(); ++i)
    share[i] = tiling.blockCount(i);
  int64_t blocks = ceilDiv(elementCount(share), threads);
  for (int64_t& count : std::views::reverse(share))
    blocks = ceilDiv(blocks, std::exchange(count, std::min(count, blocks)));
  return share;
}

double cyclesOf(const NestPlan& plan, int64_t threads, const Target& target) {
  const Tiling& tiling = plan.tiling;
  // Short last blocks make the average one smaller than a whole one.
  double average = 1;
  for (size_t i = 0; i < plan.sharedLoops(); ++i)
    if (const int64_t count = tiling.blockCount(i); count > 1)
      average *= static_cast<double>(tiling.extent(i)) /
                 static_cast<double>(count * tiling.dimensions[i].block);
  const auto more = static_cast<double>(ceilDiv(plan.blockCount(), threads) - 1);
  const double block = blockCycles(plan, target);
  const double arithmetic = block * (1 + more * average);
  const double bytes = trafficOf(plan, plan.shareOf(threads), target);
  if (threads == 1)
    return arithmetic + bytes / cost::kOwnBytesPerCycle;
  return arithmetic + block * cost::kStragglerShare + bytes / cost::kSharedBytesPerCycle +
         cost::kBarrierCycles;
}

} // namespace nnc
