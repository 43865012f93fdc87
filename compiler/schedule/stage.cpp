#include "schedule/stage.h"

#include "graph/post_order.h"
#include "support/error.h"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace nnc {
namespace {

constexpr int64_t kLargestTransformAxis = 8;
constexpr int64_t kLargestUnrolledWindow = 9;

class UseCollector {
public:
  UseCollector(IndexSpace& space, const std::function<bool(Value)>& through)
      : space_(space), through_(through) {}

  void expand(const Use& use) {
    uses.push_back(use);
    const Dims reduction = plannedReduction(use.node);
    const Point point = joined(use.point, space_.anyPoint(reduction));
    for (size_t i = 0; i < use.node->operands.size(); ++i)
      visit({use.node->operands[i], operandPoint(space_, use.node, i, point),
             use.count * elementCount(reduction)});
  }

  std::vector<Use> uses;

private:
  void visit(const Use& use) {
    if (!seen_.emplace(use.node->id, use.point).second)
      return;
    if (isBuffer(use.node) && !(through_ && through_(use.node)))
      uses.push_back(use);
    else
      expand(use);
  }

  IndexSpace& space_;
  const std::function<bool(Value)>& through_;
  std::set<std::pair<size_t, Point>> seen_;
};

} // namespace

std::vector<Value> nodesOfStage(Value root) {
  return postOrder({root}, [](Value node) { return !isBuffer(node); });
}

std::vector<Value> scratchStagesOf(Value root) {
  std::vector<Value> stages = postOrder(
      {root}, [](Value node) { return !isBuffer(node) || node->storage == Storage::Scratch; });
  std::erase_if(stages,
                [&](Value node) { return node == root || node->storage != Storage::Scratch; });
  return stages;
}

bool hasNarrowOperands(Value node) {
  return node->op == Op::Contract &&
         (node->operands[0]->dtype != node->dtype || node->operands[1]->dtype != node->dtype);
}

bool isTransform(Value node) {
  if (node->op != Op::Contract || node->reduction.size() != 1 ||
      (isInteger(node->dtype) && bytesOf(node->dtype) > bytesOf(DType::I32)))
    return false;
  const Value matrix = node->operands[1];
  return matrix->op == Op::Constant && !hasNarrowOperands(node) && matrix->rank() == 2 &&
         !overhangs(node, 1) && isFixed(matrix->shape) && isFixed(node->reduction) &&
         std::ranges::max(fixed(matrix->shape)) <= kLargestTransformAxis;
}

bool isSumOfSquares(Value node) {
  return node->op == Op::Contract && node->operands[0] == node->operands[1] &&
         node->maps[0] == node->maps[1];
}

bool needsLoop(Value node) {
  if (node->op == Op::Contract)
    return !isTransform(node);
  return node->op == Op::Reduce &&
         (!isFixed(node->reduction) || termsInSample(node) > kLargestUnrolledWindow);
}

bool isTilingPool(Value node) {
  if (node->op != Op::Reduce || needsLoop(node) || overhangs(node, 0) || !readsOnce(node, 0) ||
      node->operands[0]->rank() != node->rank())
    return false;
  return std::ranges::all_of(allAxes(node->rank()), [&](size_t axis) {
    return node->shape[axis] == 1 || node->maps[0][axis].coefficient(axis) > 0;
  });
}

Value anchorOf(Value root) {
  const std::vector<Value> nodes = nodesOfStage(root);
  const auto anchor = std::ranges::find_if(nodes, needsLoop);
  return anchor == nodes.end() ? Value() : *anchor;
}

Value checkedOf(Value root) {
  for (const Value node : nodesOfStage(root))
    if (node->op == Op::Checked && node->operands[checked::kExact]->storage == Storage::OnDemand)
      return node;
  return {};
}

Value loopedReductionOf(Value root) {
  const Value node = checkedOf(root);
  return node ? node->operands[checked::kExact] : anchorOf(root);
}

int64_t strideOfVariable(Value node, size_t operand, size_t variable) {
  const Value tensor = node->operands[operand];
  const Dims strides = stridesOf(tensor->layout, plannedShape(tensor)).ofAxis;
  int64_t stride = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    stride += node->maps[operand][axis].coefficient(variable) * strides[axis];
  return std::abs(stride);
}

std::vector<Use> usesOf(IndexSpace& space, Value root, const Point& point,
                        const std::function<bool(Value)>& through) {
  UseCollector collector(space, through);
  collector.expand({root, point});
  return std::move(collector.uses);
}

Dims extentsOf(const IndexSpace& space, const Region& region) {
  Dims extents;
  for (const IndexSpan& span : region)
    extents.push_back(space.range(span.count).high);
  return extents;
}

Region regionNeeded(IndexSpace& space, Value stage, Value root, const Region& region) {
  const size_t firstInnerVariable = space.variables().size();
  Point point;
  for (const IndexSpan& span : region)
    point.push_back(span.start + space.freeVariable({0, space.range(span.count).high - 1}));
  std::vector<Use> uses = usesOf(space, root, point, isScratch);
  std::erase_if(uses, [&](const Use& use) { return use.node != stage; });
  ensure(uses.size() == 1, "a kernel reads each of its scratch stages in one place");

  const Dims bounds = plannedShape(stage);
  Region needed;
  for (size_t axis = 0; axis < stage->rank(); ++axis) {
    if (axis == 0 && isBatched(stage->shape)) {
      needed.push_back(region.front());
      continue;
    }
    const Index& index = uses[0].point[axis];
    Index start;
    for (const auto [variable, coefficient] : index.terms())
      if (space.roots(Index::variable(variable)).back() < firstInnerVariable)
        start = start + Index::variable(variable) * coefficient;
    const Interval offsets = space.range(index - start);
    // At an edge the region moves inwards and keeps its size, so that one nest serves all blocks.
    const int64_t count = std::min(offsets.size(), bounds[axis]);
    needed.push_back({space.clamp(start + offsets.low, {0, bounds[axis] - count}), count});
  }
  return needed;
}

} // namespace nnc
