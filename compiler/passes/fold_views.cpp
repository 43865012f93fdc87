#include "passes/fold_views.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"

#include <algorithm>
#include <cstdlib>

namespace nnc {
namespace {

/// The position in row-major order that these indices have, unless that takes a size.
std::optional<Affine> positionOf(const IndexMap& indices, const Shape& shape) {
  Affine position = indices[0];
  for (size_t i = 1; i < indices.size(); ++i) {
    if (!shape[i].isFixed())
      return std::nullopt;
    position = position * shape[i].fixed() + indices[i];
  }
  return position;
}

/// The view that does what a reshape does, unless the reshape joins axes.
Value reshapeAsView(Value node) {
  const Shape& from = node->operands[0]->shape;
  IndexMap map(from.size());
  for (const ReshapeGroup& group : reshapeGroups(from, node->shape)) {
    const std::optional<Affine> position =
        positionOf(pick(variables(node->rank()), group.to), pick(node->shape, group.to));
    if (group.from.size() > 1 || !position)
      return {};
    map[group.from[0]] = *position;
  }
  return view(node->operands[0], node->shape, map);
}

/// Whether the node lists its operand's elements in their row-major order.
bool keepsOrder(Value node) {
  if (node->op != Op::View)
    return node->op == Op::Reshape;
  const Value operand = node->operands[0];
  if (overhangs(node, 0) || productOf(node->shape) != productOf(operand->shape))
    return false;
  Extent start = 0;
  Shape steps(node->rank());
  const Shape operandStrides = rowMajorStrides(operand->shape);
  for (size_t axis = 0; axis < operand->rank(); ++axis) {
    start = start + operandStrides[axis] * node->maps[0][axis].constant();
    for (const auto [variable, coefficient] : node->maps[0][axis].terms())
      steps[variable] = steps[variable] + operandStrides[axis] * coefficient;
  }
  const Shape strides = rowMajorStrides(node->shape);
  return start == 0 && std::ranges::all_of(allAxes(node->rank()), [&](size_t axis) {
           return node->shape[axis] == 1 || steps[axis] == strides[axis];
         });
}

Value simplestReshape(Value x, const Shape& shape) {
  while (keepsOrder(x))
    x = x->operands[0];
  const Value reshaped = reshape(x, shape);
  const Value asView = reshaped == x ? x : reshapeAsView(reshaped);
  return asView ? asView : reshaped;
}

/// Whether leaving the view along `axis` always means leaving its operand too.
bool coversOperand(Value view, size_t axis) {
  for (size_t i = 0; i < view->maps[0].size(); ++i) {
    const Affine& index = view->maps[0][i];
    if (index.terms().size() != 1 || std::abs(index.coefficient(axis)) != 1)
      continue;
    const Extent first =
        index.constant() + (view->shape[axis] - 1) * std::min<int64_t>(index.coefficient(axis), 0);
    if (isAlwaysAtMost(first, 0) &&
        isAlwaysAtMost(view->operands[0]->shape[i], first + view->shape[axis]))
      return true;
  }
  return false;
}

/// Makes `node` read what a view among its operands reads, if that gives the same values.
Value readThroughView(Value node, size_t operand) {
  const Value inner = node->operands[operand];
  if (node->maps.empty() || inner->op != Op::View)
    return {};
  Node changed = *node;
  if (node->op == Op::View && !overhangs(node, 0))
    changed.fill = inner->fill;
  if (overhangs(inner, 0) && inner->fill != changed.outsideValue())
    return {};
  const std::vector<Layout::Margin> overhang = overhangOf(node, operand);
  for (size_t axis = 0; axis < overhang.size(); ++axis)
    if (overhang[axis] != Layout::Margin{} && !coversOperand(inner, axis))
      return {};
  changed.maps[operand] = substitute(inner->maps[0], node->maps[operand]);
  changed.operands[operand] = inner->operands[0];
  return node->graph->add(changed, changed.operands);
}

/// Makes a contraction over a flattened axis run over the axes that were joined.
Value readThroughFlatten(Value node, size_t operand) {
  const Value flat = node->operands[operand];
  if (node->op != Op::Contract || flat->op != Op::Reshape || overhangs(node, operand))
    return {};
  const Value tensor = flat->operands[0];
  Node changed = *node;
  IndexMap values = variables(node->domain().size());
  IndexMap map(tensor->rank());
  for (const ReshapeGroup& group : reshapeGroups(tensor->shape, flat->shape)) {
    const Affine& index = node->maps[operand][group.to[0]];
    const std::optional<size_t> variable = index.asVariable();
    if (group.to.size() == 1 && group.from.size() == 1) {
      map[group.from[0]] = index;
      continue;
    }

    // A window that slides with the variable is worth more in one piece.
    const auto slides = [&](const Affine& other) {
      return other.coefficient(*variable) != 0 && other.terms().front().variable < node->rank();
    };
    if (group.to.size() != 1 || !variable || *variable < node->rank() ||
        node->domain()[*variable] != flat->shape[group.to[0]] ||
        !isUsedOnce(node->maps[operand], *variable) ||
        std::ranges::any_of(node->maps[1 - operand], slides))
      return {};
    changed.reduction[*variable - node->rank()] = 1;
    for (const size_t axis : group.from) {
      map[axis] = Affine::variable(node->rank() + changed.reduction.size());
      changed.reduction.push_back(tensor->shape[axis]);
    }
    const std::optional<Affine> position =
        positionOf(pick(map, group.from), pick(tensor->shape, group.from));
    if (!position)
      return {};
    values[*variable] = *position;
  }
  changed.maps[1 - operand] = substitute(node->maps[1 - operand], values);
  changed.maps[operand] = map;
  changed.operands[operand] = tensor;
  return node->graph->add(changed, changed.operands);
}

/// Makes a reduction compute a view of itself directly.
Value computeAsViewed(Value node) {
  const Value producer = node->operands[0];
  if (producer->kind() != OpKind::Reduction || overhangs(node, 0) || !readsOnce(node, 0) ||
      isBatched(node->shape) != isBatched(producer->shape))
    return {};
  Node changed = *producer;
  changed.shape = node->shape;
  const IndexMap values =
      joined(node->maps[0], variables(producer->reduction.size(), node->rank()));
  for (IndexMap& map : changed.maps)
    map = substitute(map, values);
  node->graph->origin = producer->origin;
  return node->graph->add(changed, changed.operands);
}

/// Whether the node is a contraction, or elementwise work on the whole of one.
bool followsContraction(Value node, int depth = 6) {
  if (node->kind() != OpKind::Elementwise || depth == 0)
    return node->op == Op::Contract;
  return std::ranges::any_of(node->operands, [&](Value operand) {
    return !isBroadcast(operand, node) && followsContraction(operand, depth - 1);
  });
}

/// The shape that an operand of an elementwise node has before `reshaped`, if it has one.
std::optional<Shape> shapeBefore(Value reshaped, const Shape& operand) {
  const Shape& from = reshaped->operands[0]->shape;
  Shape shape(operand.empty() ? 0 : from.size(), 1);
  if (operand.empty())
    return shape;
  for (const ReshapeGroup& group : reshapeGroups(from, reshaped->shape)) {
    const Shape extents = pick(operand, group.to);
    if (extents == pick(reshaped->shape, group.to))
      for (const size_t axis : group.from)
        shape[axis] = from[axis];
    else if (productOf(extents) != 1)
      return std::nullopt;
  }
  return shape;
}

/// Moves elementwise work above a reshape, to where it can be fused into the contraction.
Value computeBeforeReshape(Value node) {
  const auto reshaped = std::ranges::find_if(node->operands, [&](Value operand) {
    return !isBroadcast(operand, node) &&
           followsContraction(operand->op == Op::Reshape ? operand->operands[0] : operand);
  });
  if (reshaped == node->operands.end() || (*reshaped)->op != Op::Reshape)
    return {};
  Node changed = *node;
  changed.shape = (*reshaped)->operands[0]->shape;
  for (Value& operand : changed.operands) {
    const std::optional<Shape> shape = shapeBefore(*reshaped, operand->shape);
    if (!shape)
      return {};
    operand = simplestReshape(operand, *shape);
  }
  return reshape(node->graph->add(changed, changed.operands), node->shape);
}

/// By node id: whether the node, and each view that it is made of, has only one consumer.
std::vector<bool> findExclusives(const Graph& graph) {
  const Consumers consumers(graph);
  std::vector<bool> exclusive(graph.nodes().size());
  for (const Value node : graph.nodes())
    exclusive[node->id] = consumers.hasOne(node) &&
                          (node->kind() != OpKind::Movement || exclusive[node->operands[0]->id]);
  return exclusive;
}

Value foldOperands(Value node) {
  for (size_t i = 0; i < node->operands.size(); ++i)
    for (const auto rule : {readThroughView, readThroughFlatten})
      if (const Value folded = rule(node, i))
        return foldOperands(folded);
  return node;
}

} // namespace

Graph foldViews(const Graph& graph, const PassContext& /*context*/) {
  const std::vector<bool> isExclusive = findExclusives(graph);
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    Value node = rewriter.copy(old);
    if (node->kind() == OpKind::Elementwise)
      if (const Value moved = computeBeforeReshape(node))
        return moved;
    if (node->op == Op::Reshape)
      node = simplestReshape(node->operands[0], node->shape);
    node = foldOperands(node);
    if (node->op != Op::View)
      return node;
    if (keepsOrder(node) &&
        (node->shape == node->operands[0]->shape || node->operands[0]->op == Op::Reshape))
      return simplestReshape(node->operands[0], node->shape);
    const Value direct = isExclusive[old->operands[0]->id] ? computeAsViewed(node) : Value();
    return direct ? direct : node;
  });
}

} // namespace nnc
