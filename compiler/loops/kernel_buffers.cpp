#include "loops/kernel_buffers.h"

#include <algorithm>

namespace nnc::loops {

size_t KernelBuffers::bufferOf(Value node) {
  const Placement& placement = placements_[node->id];
  const auto [entry, isNew] =
      buffers_.try_emplace({placement.owner->id, placement.offset}, kernel_.buffers.size());
  if (isNew) {
    kernel_.buffers.push_back({node->dtype});
    if (!isInScratch(node))
      passed_.push_back(node);
  }
  return entry->second;
}

void KernelBuffers::holdInScratch(Value node, const Region& region) {
  Held& held =
      inScratch_[node->id] = {.strides = stridesOf(node->layout, extentsOf(kernel_.space, region))};
  for (const IndexSpan& span : region)
    held.start.push_back(span.start);
  int64_t& reserved = kernel_.buffers[bufferOf(node)].scratchBytes;
  reserved = std::max(reserved, scratchBytesOf(node, held.strides, kernel_.lanes));
}

size_t KernelBuffers::addScratch(DType dtype, int64_t elements) {
  kernel_.buffers.push_back({dtype, roundUp(elements * bytesOf(dtype), kAlignment)});
  return kernel_.buffers.size() - 1;
}

Access KernelBuffers::access(Value node, const Point& point) {
  if (isTight(node) && !isFixed({node->shape.begin() + 1, node->shape.end()})) {
    // A sum with a term for each axis, so that loops can hoist those that they do not change.
    IndexSpace& space = kernel_.space;
    const Shape strides = rowMajorStrides(node->shape);
    // On a GPU, a run is the whole call wherever the batch is in a stride.
    const auto batch = kernel_.threads > 0 ? IndexSpace::kSamples : IndexSpace::kSamplesOfCall;
    Index offset;
    for (size_t axis = 0; axis < point.size(); ++axis)
      offset = offset + space.product(point[axis], space.valueOf(strides[axis], batch));
    return {bufferOf(node), offset};
  }
  if (!isInScratch(node))
    return {bufferOf(node),
            offsetOf(kernel_.space, node->layout, placements_[node->id].strides, point)};
  const Held& held = inScratch_.at(node->id);
  Point within = point;
  for (size_t axis = 0; axis < within.size(); ++axis)
    within[axis] = within[axis] - held.start[axis];
  return {bufferOf(node), offsetOf(kernel_.space, node->layout, held.strides, within)};
}

bool KernelBuffers::mayOverread(Value node) const {
  if (node->layout.panel)
    return node->layout.panel->size % kernel_.lanes == 0;
  // The workspace ends in spare room.
  return node->storage != Storage::Inline && !placements_[node->id].address;
}

Dims KernelBuffers::sizesOfPassed() const {
  Dims sizes;
  for (const Value node : passed_) {
    const Placement& placement = placements_[node->id];
    sizes.push_back(placements_[placement.owner->id].strides.size - placement.offset);
  }
  return sizes;
}

int64_t scratchBytesOf(Value node, const Strides& strides, int64_t lanes) {
  return roundUp((strides.size + lanes) * bytesOf(node->dtype), kAlignment);
}

} // namespace nnc::loops
