#include "schedule/lanes.h"

#include "schedule/costs.h"
#include "schedule/matrix_tiles.h"
#include "schedule/reduction_order.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

class LaneCost {
public:
  LaneCost(Value root, const Target& target, bool layoutIsFixed)
      : root_(root), target_(target), layoutIsFixed_(layoutIsFixed) {}

  /// Instructions for one element of the stage when lanes run along an axis, or along none.
  double along(std::optional<size_t> axis) {
    const Dims shape = plannedShape(root_);
    Point point = space_.anyPoint(shape);
    if (axis)
      point[*axis] = vectorAlong(shape[*axis]);
    const double store = layoutIsFixed_ ? accessCost(root_, point) : 1;
    return (store + stageCost(root_, point)) / (axis ? usefulLanes(shape[*axis], target_) : 1);
  }

  double alongReduction(Value anchor, size_t variable) {
    const Dims reduction = plannedReduction(anchor);
    Point taps = space_.anyPoint(reduction);
    taps[variable] = vectorAlong(reduction[variable]);
    const Point point = joined(space_.anyPoint(plannedShape(anchor)), taps);
    double step = 1;
    for (size_t i = 0; i < anchor->operands.size(); ++i) {
      const Value operand = anchor->operands[i];
      const Point read = operandPoint(space_, anchor, i, point);
      step += isBuffer(operand) ? accessCost(operand, read) : stageCost(operand, read);
    }
    const auto steps = static_cast<double>(elementCount(reduction));
    const int64_t window = elementCount(plannedSample(anchor)) / elementCount(plannedSample(root_));
    return static_cast<double>(std::max<int64_t>(window, 1)) *
           (step * steps / usefulLanes(reduction[variable], target_) + cost::kAcrossLanes);
  }

private:
  Index vectorAlong(int64_t extent) {
    const int64_t vectors = std::max<int64_t>(extent / target_.lanes, 1);
    return space_.freeVariable({0, vectors - 1}) * target_.lanes +
           space_.lane(std::min(extent, target_.lanes));
  }

  double accessCost(Value buffer, const Point& point) {
    const Strides strides = stridesOf(buffer->layout, plannedShape(buffer));
    const Index offset = offsetOf(space_, buffer->layout, strides, point);
    const std::optional<int64_t> stride = space_.laneStride(offset);
    if (stride && (*stride == 0 || *stride == 1))
      return 1;
    Index distance;
    for (const auto [variable, coefficient] : offset.terms())
      if (space_.lanesOf(Index::variable(variable)) > 1)
        distance = distance + Index::variable(variable) * coefficient;
    double perLane = cost::kNearLane;
    if (space_.roots(distance).size() > 1)
      perLane = cost::kIrregularLane;
    else if (stride > cost::kNearLaneStride)
      perLane = cost::kFarLane;
    return static_cast<double>(space_.lanesOf(offset)) * perLane;
  }

  double stageCost(Value node, const Point& point) {
    double cost = 0;
    for (const Use& use : usesOf(space_, node, point)) {
      const bool isLoad = use.node != node && isBuffer(use.node);
      if (isLoad || use.node->kind() == OpKind::Elementwise)
        cost += static_cast<double>(use.count) * (isLoad ? accessCost(use.node, use.point) : 1);
      else if (use.node->kind() == OpKind::Reduction)
        cost += static_cast<double>(use.count * elementCount(plannedReduction(use.node)));
    }
    return cost;
  }

  IndexSpace space_;
  Value root_;
  const Target& target_;
  bool layoutIsFixed_;
};

} // namespace

double usefulLanes(int64_t extent, const Target& target) {
  return static_cast<double>(extent) / static_cast<double>(ceilDiv(extent, target.lanes));
}

Lanes chooseLanes(Value root, const Target& target, bool layoutIsFixed) {
  const Value anchor = anchorOf(root);
  // An operand was packed for one choice. Fusion keeps an anchor's axes in their places.
  if (anchor && anchor->op == Op::Contract)
    if (const auto& panel = anchor->operands[1]->layout.panel)
      if (const auto axis = anchor->maps[1][panel->axis].asVariable(); axis && *axis < root->rank())
        return {.axis = axis};

  if (!anchor && root->layout.panel && plannedSample(root)[root->layout.panel->axis] > 1)
    return {.axis = root->layout.panel->axis};

  LaneCost cost(root, target, layoutIsFixed);
  Lanes best;
  double lowest = cost.along(std::nullopt);
  const auto consider = [&](Lanes lanes, double instructions) {
    if (instructions <= lowest) {
      lowest = instructions;
      best = lanes;
    }
  };
  for (size_t axis = 0; axis < root->rank(); ++axis)
    if (plannedSample(root)[axis] > 1)
      consider({.axis = axis}, cost.along(axis));
  if (anchor)
    for (const size_t variable : reductionOrderOf(anchor).loops)
      if (anchor->reduction[variable] != kBatch && plannedReduction(anchor)[variable] > 1)
        consider({.reductionVariable = variable}, cost.alongReduction(anchor, variable));
  return best;
}

Target narrowedFor(const std::vector<Value>& stages, Target target) {
  const auto leavesHalfEmpty = [&](Value stage) {
    const std::optional<size_t> axis = chooseLanes(stage, target).axis;
    return axis && !matrixTilesFor(stage, target) && plannedShape(stage)[*axis] <= target.lanes / 2;
  };
  if (target.lanes == kCacheLineFloats && !stages.empty() &&
      std::ranges::all_of(stages, leavesHalfEmpty))
    target.lanes /= 2;
  return target;
}

} // namespace nnc
