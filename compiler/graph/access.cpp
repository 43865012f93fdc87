#include "graph/access.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace nnc {
namespace {

template <typename Extents>
Axes axesLongerThanOne(const Extents& shape) {
  Axes axes = allAxes(shape.size());
  std::erase_if(axes, [&](size_t axis) { return shape[axis] == 1; });
  return axes;
}

Point broadcastPoint(const Shape& shape, const Point& point) {
  Point result(shape.size());
  for (const size_t axis : axesLongerThanOne(shape))
    result[axis] = point[axis];
  return result;
}

Point reshapedPoint(IndexSpace& space, Value node, const Point& point) {
  const Shape& from = node->operands[0]->shape;
  const auto lengths = [&](const Shape& shape) {
    // The first extent takes no part in the arithmetic, and is often all that varies.
    Point indices{shape[0].range(node->graph->sizes).high};
    for (const Extent& extent : std::span(shape).subspan(1)) {
      if (!extent.isFixed())
        space.addSizes(node->graph->sizes);
      indices.push_back(space.lengthOf(extent));
    }
    return indices;
  };
  Point result(from.size());
  for (const ReshapeGroup& group : reshapeGroups(from, node->shape)) {
    const Point extents = lengths(pick(from, group.from));
    Index position = space.flatten(pick(point, group.to), lengths(pick(node->shape, group.to)));
    // Bounds need not be tight, so that of the result may exceed the operand's.
    const int64_t planned = elementCount(dimsAtBounds(pick(from, group.from), node->graph->sizes));
    if (planned < elementCount(dimsAtBounds(pick(node->shape, group.to), node->graph->sizes)))
      position = space.clamp(position, {0, planned - 1});
    const Point digits = space.unflatten(position, extents);
    for (size_t i = 0; i < digits.size(); ++i)
      result[group.from[i]] = digits[i];
  }
  return result;
}

/// Whether each term steps past everything that the smaller ones span, as digits do.
bool hasDistinctValues(const Affine& index, const Dims& extents) {
  std::vector<Affine::Term> terms = index.terms();
  std::ranges::sort(terms, {}, [](const Affine::Term& term) { return std::abs(term.coefficient); });
  int64_t span = 0;
  for (const auto [variable, coefficient] : terms) {
    if (extents[variable] != 1 && std::abs(coefficient) <= span)
      return false;
    span += std::abs(coefficient) * (extents[variable] - 1);
  }
  return true;
}

} // namespace

bool isBuffer(Value node) {
  if (node->storage != Storage::Inline)
    return true;
  if (node->op == Op::Constant)
    return !node->splat();
  return node->op == Op::Input || node->op == Op::Label || node->op == Op::Param;
}

Dims plannedShape(Value node) {
  return dimsAtBounds(node->shape, node->graph->sizes);
}

Dims plannedReduction(Value node) {
  return dimsAtBounds(node->reduction, node->graph->sizes);
}

Dims plannedDomain(Value node) {
  return joined(plannedShape(node), plannedReduction(node));
}

Dims plannedSample(Value node) {
  return dimsAtBounds(node->shape, node->graph->sizes.withBatch(1));
}

int64_t termsInSample(Value node) {
  return elementCount(dimsAtBounds(node->reduction, node->graph->sizes.withBatch(1)));
}

int64_t plannedBytes(Value node) {
  return elementCount(plannedShape(node)) * bytesOf(node->dtype);
}

int64_t bufferBytes(Value node) {
  return elementCount({stridesOf(node->layout, plannedShape(node)).size, bytesOf(node->dtype)});
}

bool isUsedOnce(const IndexMap& map, size_t variable) {
  return std::ranges::count_if(
             map, [&](const Affine& index) { return index.coefficient(variable) != 0; }) == 1;
}

bool isBroadcast(Value operand, Value user) {
  return operand->shape != user->shape;
}

std::vector<Layout::Margin> overhangOf(Value node, size_t operand) {
  const Shape& shape = node->operands[operand]->shape;
  std::vector<Layout::Margin> margins(shape.size());
  if (node->maps.empty())
    return margins;
  const Shape domain = node->domain();
  const auto most = [&](const Extent& extent) {
    return std::max<int64_t>(0, extent.range(node->graph->sizes).high);
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Affine& index = node->maps[operand][axis];
    if (const auto variable = index.asVariable(); variable && domain[*variable] == shape[axis])
      continue;
    Extent first = index.constant();
    Extent last = first;
    for (const auto [variable, coefficient] : index.terms()) {
      Extent& end = coefficient < 0 ? first : last;
      end = end + (domain[variable] - 1) * coefficient;
    }
    margins[axis] = {most(first * -1), most(last + 1 - shape[axis])};
    // Kernels may compute up to the bounds, which need not be tight.
    if (!last.isFixed() && node->graph->sizes.areAllSet())
      margins[axis].after = std::max(margins[axis].after,
                                     index.range(plannedDomain(node)).high + 1 - most(shape[axis]));
  }
  return margins;
}

bool overhangs(Value node, size_t operand) {
  return std::ranges::any_of(overhangOf(node, operand),
                             [](Layout::Margin margin) { return margin != Layout::Margin{}; });
}

bool readsOnce(Value node, size_t operand) {
  if (node->op == Op::Gather && operand == 0)
    return false;
  if (node->kind() == OpKind::Elementwise || node->op == Op::Gather)
    return !isBroadcast(node->operands[operand], node);
  if (node->maps.empty())
    return true;
  const IndexMap& map = node->maps[operand];
  const Dims domain = plannedDomain(node);
  return std::ranges::all_of(axesLongerThanOne(domain),
                             [&](size_t variable) { return dependsOn(map, variable); }) &&
         std::ranges::all_of(map,
                             [&](const Affine& index) { return hasDistinctValues(index, domain); });
}

std::vector<ReshapeGroup> reshapeGroups(const Shape& from, const Shape& to) {
  const Axes fromAxes = axesLongerThanOne(from);
  const Axes toAxes = axesLongerThanOne(to);
  std::vector<ReshapeGroup> groups;
  ReshapeGroup group;
  Extent elements = 1;
  auto rest = toAxes.begin();
  for (const size_t axis : fromAxes) {
    group.from.push_back(axis);
    elements = elements * from[axis];
    Extent taken = 1;
    const auto last = std::find_if(
        rest, toAxes.end(), [&](size_t next) { return (taken = taken * to[next]) == elements; });
    if (last == toAxes.end())
      continue;
    group.to.assign(std::exchange(rest, last + 1), last + 1);
    groups.push_back(std::exchange(group, {}));
    elements = 1;
  }
  return groups;
}

Point operandPoint(IndexSpace& space, Value node, size_t operand, const Point& point) {
  const Shape& shape = node->operands[operand]->shape;
  if (node->op == Op::Reshape)
    return reshapedPoint(space, node, point);
  if (!node->maps.empty()) {
    Point result = substitute(node->maps[operand], point);
    for (Index& index : result)
      index = space.recombined(index);
    return result;
  }
  Point result = broadcastPoint(shape, point);
  if (node->op == Op::Gather && operand == 0) {
    const Value indices = node->operands[1];
    result[node->axis] =
        space.lookup(rowMajorPosition(broadcastPoint(indices->shape, point), plannedShape(indices)),
                     {0, plannedShape(node->operands[0])[node->axis] - 1});
  }
  return result;
}

Index rowMajorPosition(const Point& point, const Dims& shape) {
  Index position;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + point[axis];
  return position;
}

Index offsetOf(IndexSpace& space, const Layout& layout, const Strides& strides,
               const Point& point) {
  Index offset = strides.origin;
  for (size_t axis = 0; axis < point.size(); ++axis) {
    if (layout.panel && layout.panel->axis == axis)
      offset = offset + space.quotient(point[axis], layout.panel->size) * strides.ofAxis[axis] +
               space.remainder(point[axis], layout.panel->size) * layout.panel->depth;
    else
      offset = offset + point[axis] * strides.ofAxis[axis];
  }
  return space.recombined(offset);
}

} // namespace nnc
