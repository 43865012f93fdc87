#include "schedule/group.h"

#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

bool isComputedBy(const Member& member, Value node) {
  return node == member.root || !isBuffer(node) || node->storage == Storage::OnDemand ||
         std::ranges::count(member.inner, node) != 0;
}

/// What one use alone would read.
Read readAt(const IndexSpace& space, const Member& member, const Point& point, const Use& use) {
  Dims extents = plannedShape(use.node);
  Read read{use.node, 0, std::vector<bool>(point.size())};
  read.alignedAxis.resize(point.size());
  for (size_t i = 0; i < extents.size(); ++i) {
    extents[i] = std::min(extents[i], space.range(use.point[i]).size());
    const std::vector<size_t> roots = space.roots(use.point[i]);
    for (size_t axis = 0; axis < point.size(); ++axis) {
      const std::optional<size_t> variable = point[axis].asVariable();
      if (!variable || std::ranges::count(roots, *variable) == 0)
        continue;
      read.varies[axis] = true;
      // Along other axes than the batch, an inner stage may compute more than its reader needs.
      const Extent& extent = member.root->shape[axis];
      if (use.point[i] == point[axis] && use.node->shape[i] == extent &&
          (member.inner.empty() || extent == kBatch))
        read.alignedAxis[axis] = i;
    }
  }
  read.bytes = elementCount(extents) * bytesOf(use.node->dtype);
  return read;
}

} // namespace

std::vector<Value> Member::stages() const {
  return root->op == Op::Concat ? std::vector<Value>() : joined(inner, {root});
}

std::vector<Value> Member::nodes() const {
  std::vector<Value> nodes;
  for (const Value stage : joined(inner, {root})) {
    if (const Value node = checkedOf(stage))
      std::ranges::copy(nodesOfStage(node->operands[checked::kExact]), std::back_inserter(nodes));
    std::ranges::copy(nodesOfStage(stage), std::back_inserter(nodes));
  }
  return nodes;
}

std::vector<Value> Member::operands() const {
  std::vector<Value> buffers;
  for (const Value node : nodes())
    for (const Value operand : node->operands)
      if (!isComputedBy(*this, operand) && std::ranges::count(buffers, operand) == 0)
        buffers.push_back(operand);
  return buffers;
}

int64_t JointLoops::blockCount() const {
  int64_t count = 1;
  for (size_t loop = 0; loop < blocks.size(); ++loop)
    count *= ceilDiv(extents[loop], blocks[loop]);
  return count;
}

Dims JointLoops::blockOf(size_t member, Dims whole) const {
  for (size_t loop = 0; loop < blocks.size(); ++loop)
    whole[parts[member].axes[loop]] = blocks[loop];
  return whole;
}

std::vector<Value> Group::nodes() const {
  std::vector<Value> nodes;
  for (const Member& member : members)
    std::ranges::copy(member.nodes(), std::back_inserter(nodes));
  return nodes;
}

std::vector<Read> readsOf(const Member& member) {
  IndexSpace space;
  const Point point = space.anyPoint(plannedShape(member.root));
  const auto isComputed = [&](Value node) { return isComputedBy(member, node); };
  std::vector<Read> reads;
  for (const Use& use : usesOf(space, member.root, point, isComputed)) {
    if (isComputed(use.node))
      continue;
    Read read = readAt(space, member, point, use);
    const auto all = std::ranges::find(reads, use.node, &Read::tensor);
    if (all == reads.end()) {
      reads.push_back(std::move(read));
      continue;
    }
    all->bytes = std::max(all->bytes, read.bytes);
    for (size_t axis = 0; axis < point.size(); ++axis) {
      all->varies[axis] = all->varies[axis] || read.varies[axis];
      if (all->alignedAxis[axis] != read.alignedAxis[axis])
        all->alignedAxis[axis].reset();
    }
  }
  return reads;
}

bool blocksOwnTheirHalo(Value node, const Axes& axes) {
  return std::ranges::all_of(axes, [&](size_t axis) {
    return axis == node->layout.orderFor(node->rank()).front() &&
           node->layout.margin(axis) == Layout::Margin{};
  });
}

} // namespace nnc
