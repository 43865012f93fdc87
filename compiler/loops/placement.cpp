#include "loops/placement.h"

#include "graph/access.h"
#include "support/error.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace nnc::loops {
namespace {

void bindArguments(const Graph& graph, const Bindings& bindings,
                   std::vector<Placement>& placements) {
  std::map<std::pair<size_t, int64_t>, Value> sourceAt;
  for (const Value node : graph.nodes()) {
    const auto bound = bindings.sources.find(node->name);
    if (node->kind() == OpKind::Source && !node->name.empty() && bound != bindings.sources.end()) {
      placements[node->id].address = bound->second;
      sourceAt[{bound->second.number, bound->second.offset}] = node;
    }
  }
  for (const Result& result : graph.results) {
    Placement& placement = placements[result.value->id];
    ensure(result.value->storage == Storage::Memory && !placement.address,
           "each result is a stored node of its own");
    placement.address = bindings.results.at(result.name);
    const auto updated = sourceAt.find({placement.address->number, placement.address->offset});
    if (updated != sourceAt.end())
      placement.owner = updated->second;
  }
}

/// A kernel stops exactly at the end of the batch, if that is the first axis or is reduced over.
bool mayComputePastSizes(Value node) {
  const auto isExact = [](const Extent& extent) { return extent.isFixed() || extent == kBatch; };
  const auto overhangsBatch = [&](size_t operand) {
    return isBatched(node->operands[operand]->shape) && overhangOf(node, operand)[0].after > 0;
  };
  return !std::ranges::all_of(node->reduction, isExact) ||
         std::ranges::any_of(allAxes(node->maps.size()), overhangsBatch) ||
         !isFixed({node->shape.begin() + (isBatched(node->shape) ? 1 : 0), node->shape.end()});
}

void placeParts(Value concat, std::vector<Placement>& placements) {
  const Placement& whole = placements[concat->id];
  for (size_t i = 0; i < concat->operands.size(); ++i) {
    const Value node = concat->operands[i];
    Placement& part = placements[node->id];
    ensure(node->storage == Storage::Memory && part.owner == node && !part.address &&
               node->layout.halo.empty() && !node->layout.panel && !concat->layout.panel,
           "each part of a concatenation can be computed in place");
    part = whole;
    part.offset += std::exchange(part.strides.origin, 0) +
                   concat->startOfPart(i) * whole.strides.ofAxis[concat->axis];
  }
}

} // namespace

int64_t alignmentOf(const Placement& placement) {
  const Address address = placement.address.value_or(Address{});
  return std::gcd(address.offset + placement.offset * bytesOf(placement.owner->dtype),
                  std::gcd(address.stride, kGpuAlignment));
}

std::vector<Placement> placeBuffers(const Graph& graph, const Bindings& bindings) {
  std::vector<Placement> placements(graph.nodes().size());
  for (const Value node : graph.nodes())
    if (isBuffer(node))
      placements[node->id] = {.owner = node,
                              .strides = stridesOf(node->layout, plannedShape(node))};
  bindArguments(graph, bindings, placements);
  if (!bindings.areAtBounds && std::ranges::any_of(graph.nodes(), mayComputePastSizes))
    for (Placement& placement : placements)
      placement.isTight = placement.address && !isFixed(placement.owner->shape);
  // Outer concatenations first, because parts take their place from them.
  std::for_each(graph.nodes().rbegin(), graph.nodes().rend(), [&](Value node) {
    if (node->op == Op::Concat)
      placeParts(node, placements);
  });
  return placements;
}

} // namespace nnc::loops
