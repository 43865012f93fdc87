#include "schedule/prefetching.h"

#include "schedule/matrix.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

using NextPanel = ReductionSchedule::NextPanel;

/// With fewer rows or terms, most of what is prefetched lies past the end or is in cache already.
constexpr int64_t kFewestPrefetched = 32;

NextPanel nextPanelOf(Value product, const Tiling& tiling, const Target& target) {
  const Value panels = product->operands[1];
  const int64_t width = panels->layout.panel->size;
  const MatrixAxes axes = *matrixAxesOf(product);
  // A block of joint loops may need only some of the groups, which the next block needs again.
  const int64_t bytes = bufferBytes(panels) /
                        elementCount(pick(plannedShape(product), axes.groups)) *
                        elementCount(pick(tiling.extents, axes.groups));
  if (bytes <= target.level2Bytes / 2 || panels->storage == Storage::Scratch ||
      width % target.lanes != 0)
    return NextPanel::None;
  if (tiling.blocksSums)
    return NextPanel::OfPart;
  // In memory, a panel's groups follow each other.
  const Tiling::Dimension& innermost = tiling.dimensions.back();
  if (innermost.axes != Axes{axes.columns} || axes.groups.empty())
    return NextPanel::InMemory;
  return innermost.tile <= width ? NextPanel::AlongColumns : NextPanel::None;
}

/// Among many threads, other cores wrote most rows, and each line of them takes long to arrive.
std::optional<size_t> rowsToPrefetch(Value product, const ReductionOrder& order,
                                     const NestPlan& plan) {
  const Dims shape = plannedShape(product);
  Axes rows = matrixAxesOf(product)->rows;
  std::erase_if(rows, [&](size_t axis) { return shape[axis] == 1; });
  const Value operand = product->operands[0];
  if (order.loops.size() != 1 || !order.unrolled.empty() || !isBuffer(operand) ||
      std::ranges::count(plan.inner, operand, &NestPlan::Inner::stage) != 0 ||
      strideOfVariable(product, 0, product->rank() + order.loops[0]) != 1 ||
      std::min(elementCount(pick(shape, rows)), termsInSample(product)) < kFewestPrefetched)
    return std::nullopt;
  return rows.back();
}

} // namespace

void addPrefetches(Nest& nest, const NestPlan& plan, int64_t threads, const Target& target) {
  for (size_t i = 0; i < nest.stages.size(); ++i) {
    const bool isRoot = i == plan.inner.size();
    std::optional<ReductionSchedule>& reduction = nest.stages[i].reduction;
    const Value product = anchorOf(isRoot ? plan.root : plan.inner[i].stage);
    if (!matrixAxesOf(product) || reduction->skipsZeros ||
        nest.stages[i].tilings.front().matrixTiles)
      continue;
    // The panel after a thread's only one is another thread's.
    if (!isRoot || threads == 1 || plan.blockCount() > threads)
      reduction->prefetchedPanel = nextPanelOf(product, nest.stages[i].tilings.front(), target);
    // Only with the widest vectors are lines used up so fast that this repays its addressing.
    if (threads > 1 && target.lanes == kCacheLineFloats)
      reduction->prefetchedRows = rowsToPrefetch(product, reduction->order, plan);
  }
  // Stores wait for their lines one after another, but prefetches all at once. That matters most
  // when other cores hold the lines. With wide vectors it is cheap enough for one thread too.
  StageSchedule& root = nest.stages.back();
  const bool isCheap = 2 * target.lanes >= kCacheLineFloats;
  root.prefetchesResults = nest.mostTasks > 1 && (threads > 1 || isCheap) &&
                           !(root.reduction && root.reduction->skipsZeros);
}

} // namespace nnc
