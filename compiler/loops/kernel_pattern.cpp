#include "loops/kernel_pattern.h"

#include "graph/access.h"

#include <algorithm>
#include <utility>

namespace nnc::loops {
namespace {

/// Of a tensor that is only read, how it came about does not matter.
Operation asRead(Value node) {
  return {.op = node->op == Op::Constant ? Op::Constant : Op::Input,
          .dtype = node->dtype,
          .shape = node->shape,
          .values = node->values,
          .storage = node->storage,
          .layout = node->layout};
}

} // namespace

KernelPattern::KernelPattern(const Group& group, const std::vector<Placement>& placements)
    : joint_(group.joint) {
  for (const Value node : group.nodes()) {
    if (positionOf(node) < nodes_.size())
      continue;
    for (const Value operand : node->operands)
      if (positionOf(operand) == nodes_.size())
        add(operand, asRead(operand), placements);
    add(node, *node, placements);
    for (const Value operand : node->operands)
      parts_.back().operands.push_back(positionOf(operand));
  }
  for (const Member& member : group.members)
    roots_.push_back(positionOf(member.root));
}

size_t KernelPattern::positionOf(Value node) const {
  return std::ranges::find(nodes_, node) - nodes_.begin();
}

void KernelPattern::add(Value node, Operation operation, const std::vector<Placement>& placements) {
  nodes_.push_back(node);
  Part& part = parts_.emplace_back(Part{std::move(operation)});
  if (const auto values = std::exchange(part.operation.values, nullptr))
    part.values = *values;
  if (!isBuffer(node))
    return;
  const Placement& placement = placements[node->id];
  part.strides = placement.strides.ofAxis;
  part.origin = placement.strides.origin;
  part.readsCallers = part.operation.op == Op::Input && placement.address.has_value();
  part.isTight = placement.isTight;
  part.memory = positionOf(*std::ranges::find_if(nodes_, [&](Value other) {
    return placements[other->id].owner == placement.owner &&
           placements[other->id].offset == placement.offset;
  }));
}

} // namespace nnc::loops
