#include "loops/element_access.h"

#include <algorithm>

namespace nnc::loops {

Register loadElement(KernelBuilder& builder, KernelBuffers& buffers, Value node, Point point) {
  IndexSpace& space = builder.space();
  std::vector<Guard> ofLanes;
  for (size_t axis = 0; buffers.isTight(node) && axis < point.size(); ++axis) {
    if (node->shape[axis].isFixed())
      continue;
    const Index extent = builder.extent(node->shape[axis]);
    if (space.lanesOf(point[axis]) > 1)
      ofLanes.push_back(builder.before(point[axis], extent));
    else
      point[axis] = space.min(point[axis], extent - 1);
  }
  return builder.load(buffers.access(node, point), buffers.mayOverread(node), std::move(ofLanes));
}

void storeElement(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Point& point,
                  Register value, const Axes& exact) {
  std::vector<Guard> ofLanes;
  std::vector<Guard> ofVector;
  for (size_t axis = 0; axis < point.size(); ++axis) {
    const bool endsInHalo = node->layout.margin(axis).after > 0;
    if (node->shape[axis].isFixed() || std::ranges::count(exact, axis) != 0 ||
        !(endsInHalo || buffers.isTight(node)))
      continue;
    const Guard isInside = builder.before(point[axis], builder.extent(node->shape[axis]));
    // Another thread may be filling the halo, so this one writes the same.
    if (endsInHalo)
      value = builder.select(isInside, value, builder.constant(node->layout.fill, node->dtype));
    else
      (builder.space().lanesOf(point[axis]) > 1 ? ofLanes : ofVector).push_back(isInside);
  }
  builder.ifAll(ofVector, [&] { builder.store(buffers.access(node, point), value, ofLanes); });
}

Register unlessPastEnd(KernelBuilder& builder, Value node, const Point& point, Register value,
                       Register otherwise) {
  for (size_t axis = isBatched(node->shape) ? 1 : 0; axis < point.size(); ++axis)
    if (value != otherwise && !node->shape[axis].isFixed())
      value = builder.select(builder.before(point[axis], builder.extent(node->shape[axis])), value,
                             otherwise);
  return value;
}

Index neededOf(KernelBuilder& builder, const IndexSpan& span, const Extent& extent) {
  if (extent.isFixed() || !span.count.isConstant())
    return span.count;
  return builder.space().clamp(builder.extent(extent) - span.start, {1, span.count.constant()});
}

Point neededOf(KernelBuilder& builder, Value node, const Region& region) {
  Point counts;
  for (size_t axis = 0; axis < region.size(); ++axis)
    counts.push_back(neededOf(builder, region[axis], node->shape[axis]));
  return counts;
}

} // namespace nnc::loops
