#include "passes/fold_views.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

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

/// An index along a flattened axis, as `inner * outer + variable`. The variable's extent is a whole
/// number of runs of `inner` elements, so that it can be split as the axis was.
struct FlatIndex {
  size_t variable = 0;
  Affine outer;
  Extent runs;
};

std::optional<FlatIndex> asFlatIndex(Value node, size_t operand, const Affine& index,
                                     const Shape& joinedAxes) {
  if (index.isConstant() || index.terms().back().coefficient != 1)
    return std::nullopt;
  const size_t variable = index.terms().back().variable;
  const Extent inner = productOf(Shape(joinedAxes.begin() + 1, joinedAxes.end()));
  const std::optional<Extent> runs = exactQuotient(node->domain()[variable], inner);
  const Affine rest = index - Affine::variable(variable);
  // A window that slides with the variable is worth more in one piece.
  const auto slides = [&](const Affine& other) {
    return other.coefficient(variable) != 0 && other.terms().size() > 1 &&
           other.terms().front().variable < node->rank();
  };
  if (!runs || !isUsedOnce(node->maps[operand], variable) ||
      std::ranges::any_of(node->maps[1 - operand], slides) || (rest != 0 && !inner.isFixed()))
    return std::nullopt;
  if (rest == 0)
    return FlatIndex{variable, 0, *runs};
  Affine outer = rest.constant() / inner.fixed();
  for (const auto [other, coefficient] : rest.terms())
    outer = outer + Affine::variable(other) * (coefficient / inner.fixed());
  return outer * inner.fixed() == rest ? std::optional(FlatIndex{variable, outer, *runs})
                                       : std::nullopt;
}

/// Makes a contraction over a flattened axis, or over whole runs of it, run over the axes that were
/// joined. A channel shuffle is a transposition and such a flattening.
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
    if (group.to.size() == 1 && group.from.size() == 1) {
      map[group.from[0]] = index;
      continue;
    }
    Shape extents = pick(tensor->shape, group.from);
    const std::optional<FlatIndex> split =
        group.to.size() == 1 ? asFlatIndex(node, operand, index, extents) : std::nullopt;
    if (!split || split->variable < node->rank())
      return {};
    extents[0] = split->runs;
    const IndexMap digits = variables(extents.size(), node->rank() + changed.reduction.size());
    const std::optional<Affine> position = positionOf(digits, extents);
    if (!position)
      return {};
    values[split->variable] = *position;
    changed.reduction[split->variable - node->rank()] = 1;
    changed.reduction = joined(changed.reduction, extents);
    for (size_t i = 0; i < digits.size(); ++i)
      map[group.from[i]] = digits[i] + (i == 0 ? split->outer : 0);
  }
  changed.maps[1 - operand] = substitute(node->maps[1 - operand], values);
  changed.maps[operand] = map;
  changed.operands[operand] = tensor;
  return node->graph->add(changed, changed.operands);
}

/// Makes a node that reads within one part of a concatenation read that part.
Value readPart(Value node, size_t operand) {
  const Value whole = node->operands[operand];
  if (node->maps.empty() || whole->op != Op::Concat || !whole->shape[whole->axis].isFixed() ||
      overhangs(node, operand))
    return {};
  const Interval read = node->maps[operand][whole->axis].range(plannedDomain(node));
  for (size_t i = 0; i < whole->operands.size(); ++i) {
    const int64_t start = whole->startOfPart(i);
    if (!Interval{start, start + whole->operands[i]->shape[whole->axis].fixed() - 1}.contains(read))
      continue;
    Node changed = *node;
    changed.maps[operand][whole->axis] = node->maps[operand][whole->axis] - start;
    changed.operands[operand] = whole->operands[i];
    return node->graph->add(changed, changed.operands);
  }
  return {};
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

/// Makes a depthwise convolution of shuffled channels keep them in the axes that the shuffle joins.
/// Its result is then flattened instead, which a product that reads it can undo.
Value convolveBeforeFlatten(Value node) {
  const Value flat = node->op == Op::Contract ? node->operands[0] : Value();
  if (!flat || flat->op != Op::Reshape || flat->operands[0]->op != Op::View ||
      flat->operands[0]->rank() != flat->rank() + 1)
    return {};
  const Shape& from = flat->operands[0]->shape;
  const size_t axis = std::ranges::mismatch(flat->shape, from).in1 - flat->shape.begin();
  const auto channel = axis < flat->rank() ? node->maps[0][axis].asVariable() : std::nullopt;
  if (!channel || *channel >= node->rank() || !dependsOn(node->maps[1], *channel) ||
      !isUsedOnce(node->maps[0], *channel) || !from[axis + 1].isFixed() ||
      node->shape[*channel] != flat->shape[axis] ||
      from[axis] * from[axis + 1] != flat->shape[axis] ||
      !std::ranges::equal(from | std::views::drop(axis + 2),
                          flat->shape | std::views::drop(axis + 1)))
    return {};
  Operation split = *node;
  split.shape[*channel] = from[axis + 1];
  split.shape.insert(split.shape.begin() + static_cast<ptrdiff_t>(*channel), from[axis]);
  IndexMap values =
      joined(variables(*channel), variables(node->domain().size() - *channel, *channel + 1));
  split.maps[0] = substitute(node->maps[0], values);
  split.maps[0].insert(split.maps[0].begin() + static_cast<ptrdiff_t>(axis),
                       Affine::variable(*channel));
  values[*channel] = values[*channel] + Affine::variable(*channel) * from[axis + 1].fixed();
  split.maps[1] = substitute(node->maps[1], values);
  return node->graph->add(split, {flat->operands[0], node->operands[1]});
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
    for (const auto rule : {readThroughView, readThroughFlatten, readPart})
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
    if (const Value split = convolveBeforeFlatten(node))
      return reshape(foldOperands(split), node->shape);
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
