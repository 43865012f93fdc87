#include "passes/narrow.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"

#include <algorithm>
#include <ranges>

namespace nnc {
namespace {

/// The indices along each axis; none stands for all.
using Box = std::vector<std::optional<Interval>>;

bool isWhole(const Box& box) {
  return std::ranges::none_of(box, [](const auto& span) { return span.has_value(); });
}

int64_t startOf(const Box& box, size_t axis) {
  return box[axis] ? box[axis]->low : 0;
}

Shape shapeOf(const Box& box, Shape whole) {
  for (size_t axis = 0; axis < box.size(); ++axis)
    if (box[axis])
      whole[axis] = box[axis]->size();
  return whole;
}

/// The values of an index, unless they depend on the sizes of a call.
std::optional<Interval> rangeOf(const Affine& index, const Box& box, const Shape& domain) {
  Interval range{index.constant(), index.constant()};
  for (const auto [variable, coefficient] : index.terms()) {
    if (variable < box.size() && box[variable])
      range = range + *box[variable] * coefficient;
    else if (domain[variable].isFixed())
      range = range + Interval{0, domain[variable].fixed() - 1} * coefficient;
    else
      return std::nullopt;
  }
  return range;
}

/// The axis of an operand that the node passes on as its own `axis`, for a node without maps.
std::optional<size_t> sourceAxisOf(Value node, size_t operand, size_t axis) {
  const Shape& from = node->operands[operand]->shape;
  if (node->kind() == OpKind::Elementwise && !from.empty() && from[axis] == node->shape[axis])
    return axis;
  if (node->op == Op::Reshape)
    for (const ReshapeGroup& group : reshapeGroups(from, node->shape))
      if (group.from.size() == 1 && group.to == Axes{axis})
        return group.from[0];
  return std::nullopt;
}

/// What that box of the node reads of an operand.
Box boxRead(Value node, const Box& box, size_t operand) {
  Box read(node->operands[operand]->rank());
  if (!node->maps.empty()) {
    for (size_t axis = 0; axis < read.size(); ++axis)
      read[axis] = rangeOf(node->maps[operand][axis], box, node->domain());
    return read;
  }
  for (size_t axis = 0; axis < box.size(); ++axis)
    if (const auto source = box[axis] ? sourceAxisOf(node, operand, axis) : std::nullopt)
      read[*source] = box[axis];
  return read;
}

/// The box of the node to compute, if `needed` is read.
Box boxToCompute(Value node, Box needed) {
  const Dims bounds = plannedShape(node);
  for (size_t axis = 0; axis < needed.size(); ++axis) {
    std::optional<Interval>& span = needed[axis];
    if (!span)
      continue;
    span = {std::clamp<int64_t>(span->low, 0, bounds[axis] - 1),
            std::clamp<int64_t>(span->high, 0, bounds[axis] - 1)};
    const bool canNarrow = node->kind() == OpKind::Elementwise || !node->maps.empty() ||
                           (node->op == Op::Reshape && sourceAxisOf(node, 0, axis));
    if (!canNarrow || 2 * span->size() > bounds[axis] || node->shape[axis].dependsOn(kBatchName) ||
        !isAlwaysAtMost(span->high + 1, node->shape[axis]))
      span.reset();
  }
  return needed;
}

void include(std::optional<Box>& all, const Box& box) {
  if (!all)
    all = box;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    std::optional<Interval>& span = (*all)[axis];
    if (span && box[axis])
      span = {std::min(span->low, box[axis]->low), std::max(span->high, box[axis]->high)};
    else
      span.reset();
  }
}

/// By node id, for a graph in which every node but a source is needed.
std::vector<Box> boxesOf(const Graph& graph) {
  std::vector<std::optional<Box>> needed(graph.nodes().size());
  for (const Result& result : graph.results)
    needed[result.value->id] = Box(result.value->rank());
  std::vector<Box> boxes(needed.size());
  for (const Value node : std::views::reverse(graph.nodes())) {
    boxes[node->id] = boxToCompute(node, needed[node->id].value_or(Box(node->rank())));
    for (size_t i = 0; i < node->operands.size(); ++i)
      include(needed[node->operands[i]->id], boxRead(node, boxes[node->id], i));
  }
  return boxes;
}

/// The box `wanted` of a tensor, of which `part` is the box `held`.
Value cut(Value part, const Box& held, const Box& wanted) {
  if (held == wanted)
    return part;
  IndexMap map = variables(part->rank());
  for (size_t axis = 0; axis < map.size(); ++axis)
    map[axis] = map[axis] + (startOf(wanted, axis) - startOf(held, axis));
  return view(part, shapeOf(wanted, part->shape), map);
}

} // namespace

Graph narrow(const Graph& graph, const PassContext& /*context*/) {
  const Graph live = pruned(graph);
  const std::vector<Box> boxes = boxesOf(live);
  std::vector<Value> parts(boxes.size());
  return rewrite(live, [&](Rewriter& rewriter, Value old) {
    const Box& box = boxes[old->id];
    Operation narrowed = *old;
    narrowed.shape = shapeOf(box, old->shape);
    IndexMap shifted = variables(old->domain().size());
    for (size_t axis = 0; axis < box.size(); ++axis)
      shifted[axis] = shifted[axis] + startOf(box, axis);
    std::vector<Value> operands;
    for (size_t i = 0; i < old->operands.size(); ++i) {
      const Box& held = boxes[old->operands[i]->id];
      Value& operand = operands.emplace_back(parts[old->operands[i]->id]);
      if (old->maps.empty()) {
        operand = cut(operand, held, boxRead(old, box, i));
        continue;
      }
      narrowed.maps[i] = substitute(old->maps[i], shifted);
      for (size_t axis = 0; axis < held.size(); ++axis)
        narrowed.maps[i][axis] = narrowed.maps[i][axis] - startOf(held, axis);
    }
    const Value part = parts[old->id] = rewriter.graph().add(narrowed, operands);
    // Readers take the part. What stands for the whole node is dropped in the end.
    return isWhole(box) ? part : constant(rewriter.graph(), old->shape, {0}, old->dtype);
  });
}

} // namespace nnc
