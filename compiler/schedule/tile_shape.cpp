#include "schedule/tile_shape.h"

#include "schedule/costs.h"
#include "schedule/stage.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace nnc {
namespace {

constexpr int64_t kLargestGranule = 8;
constexpr int64_t kLargestTile = 192;

/// If the stage moves elements between two layouts, widens the tile along the axes that are dense
/// in the one that its lanes do not suit. It can then be transposed in registers.
void widenForTransposing(Value root, size_t laneAxis, const Dims& extents, const Target& target,
                         Dims& tile) {
  IndexSpace space;
  const Point point = space.anyPoint(extents);
  for (const Use& use : usesOf(space, root, point)) {
    if (!isBuffer(use.node) || use.count != 1 || use.node->layout.panel)
      continue;
    const Layout& layout = use.node->layout;
    const Index offset =
        offsetOf(space, layout, stridesOf(layout, plannedShape(use.node)), use.point);
    const auto strideOf = [&](size_t axis) {
      const std::optional<size_t> variable = point[axis].asVariable();
      return variable && root->shape[axis] != kBatch ? offset.coefficient(*variable) : 0;
    };
    if (strideOf(laneAxis) <= 1)
      continue;
    const Axes axes = allAxes(extents.size());
    for (int64_t run = 1; run < target.lanes;) {
      const auto next = std::ranges::find(axes, run, strideOf);
      if (next == axes.end() || *next == laneAxis)
        return;
      tile[*next] = std::min(extents[*next], ceilDiv(target.lanes, run));
      run *= extents[*next];
    }
    return;
  }
}

/// How many vectors of an elementwise stage to compute side by side.
int64_t chainsFor(Value root) {
  const auto isLong = [](Value node) { return isTranscendental(node->op); };
  return std::ranges::any_of(nodesOfStage(root), isLong) ? cost::kChainsTogether : 2;
}

} // namespace

Dims granulesOf(Value root, const Dims& extents) {
  IndexSpace space;
  const Point point = space.anyPoint(extents);
  const std::vector<Use> uses = usesOf(space, root, point);

  // A transform's matrix has to be folded at any price; elsewhere only a division is at stake.
  const bool transforms =
      std::ranges::any_of(uses, [](const Use& use) { return isTransform(use.node); });
  const int64_t largest = transforms ? kLargestTile : kLargestGranule;
  Dims granules(extents.size(), 1);
  const auto require = [&](const Index& index, const auto& sizeFor) {
    for (size_t axis = 0; axis < point.size(); ++axis) {
      const auto variable = point[axis].asVariable();
      if (const int64_t coefficient = variable ? index.coefficient(*variable) : 0)
        if (const int64_t size = std::lcm(granules[axis], sizeFor(axis, coefficient));
            size <= largest)
          granules[axis] = size;
    }
  };
  for (const IndexSpace::Variable& variable : space.variables())
    require(variable.argument, [&](size_t, int64_t coefficient) {
      return variable.divisor / std::gcd(coefficient, variable.divisor);
    });
  for (const Use& use : uses)
    if (use.node->op == Op::Constant && use.node->rank() == 2)
      for (const Index& index : use.point)
        if (index.asVariable())
          require(index, [&](size_t axis, int64_t) { return extents[axis]; });
  if (isBatched(root->shape))
    granules[0] = 1;
  return granules;
}

Dims tileShape(Value root, const Axes& order, const Lanes& lanes, const Dims& extents,
               const Target& target) {
  Dims tile = granulesOf(root, extents);
  if (lanes.axis)
    tile[*lanes.axis] = 1;
  if (elementCount(tile) > kLargestTile)
    std::ranges::fill(tile, 1);

  const Value anchor = anchorOf(root);
  if (lanes.axis && !anchor && elementCount(tile) == 1)
    widenForTransposing(root, *lanes.axis, extents, target, tile);

  // Independent accumulators hide latency. Neighbouring windows also share their loads.
  const bool isWindow = anchor && !readsOnce(anchor, 0);
  const int64_t window =
      anchor ? ceilDiv(elementCount(plannedSample(anchor)), elementCount(plannedSample(root))) : 1;
  int64_t room =
      (anchor ? target.multiplyAddsInFlight : chainsFor(root)) / (elementCount(tile) * window);

  if (lanes.axis) {
    int64_t vectors = evenPiece(ceilDiv(extents[*lanes.axis], target.lanes), isWindow ? 1 : room);
    // A panel is written a whole row at a time, or its cache lines would be fetched twice.
    if (const auto& panel = root->layout.panel; panel && panel->axis == lanes.axis && !anchor)
      vectors = std::min(ceilDiv(panel->size, target.lanes), kLargestTile / elementCount(tile));
    tile[*lanes.axis] = vectors * target.lanes;
    room /= vectors;
  }
  for (const size_t axis : std::views::reverse(order)) {
    if (!anchor || axis == lanes.axis || extents[axis] == 1)
      continue;
    const int64_t tiles = evenPiece(ceilDiv(extents[axis], tile[axis]), room);
    tile[axis] *= tiles;
    room /= tiles;
    // Winograd's sums of squares have only a few results in each row.
    if (!isSumOfSquares(anchor) || room < 2)
      break;
  }
  return tile;
}

} // namespace nnc
