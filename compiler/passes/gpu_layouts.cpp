#include "passes/gpu_layouts.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/gpu/strides.h"
#include "schedule/stage.h"
#include "target/gpu/gpu.h"

#include <algorithm>
#include <map>

namespace nnc {
namespace {

/// A contraction with this many multiply-adds repays a kernel that rearranges its input.
constexpr int64_t kWorthACopy = 50'000'000;

std::optional<size_t> variableWithUnitStride(Value node, size_t operand, const Axes& variables) {
  const Dims strides = gpu::stridesThrough(node, operand);
  const auto found = std::ranges::find(variables, 1, [&](size_t v) { return strides[v]; });
  return found == variables.end() ? std::nullopt : std::optional(*found);
}

/// Whether a copy with an axis for each variable would repeat elements, as one of windows does.
bool copyWouldGrow(Value product, size_t operand) {
  Dims extents = plannedDomain(product);
  for (size_t variable = 0; variable < extents.size(); ++variable)
    if (!dependsOn(product->maps[operand], variable))
      extents[variable] = 1;
  return elementCount(extents) > 2 * elementCount(plannedShape(product->operands[operand]));
}

/// The axis of a windowed operand that one variable runs along, all of it, if it has a few.
std::optional<size_t> channelsOf(Value product, size_t operand) {
  const IndexMap& map = product->maps[operand];
  const Shape& shape = product->operands[operand]->shape;
  for (size_t axis = 0; axis < map.size(); ++axis) {
    const std::optional<size_t> variable = map[axis].asVariable();
    if (variable && isAlwaysAtMost(3, shape[axis]) && product->domain()[*variable] == shape[axis] &&
        isUsedOnce(map, *variable) &&
        (*variable >= product->rank()) == dependsOn(product->maps[1 - operand], *variable))
      return axis;
  }
  return std::nullopt;
}

Value computedAgainIfCheap(Value node) {
  return node->kind() == OpKind::Elementwise && !anchorOf(node) ? stored(node, Storage::Inline)
                                                                : node;
}

Value withOperand(Value product, size_t operand, Value tensor, IndexMap map) {
  Node changed = *product;
  changed.operands[operand] = tensor;
  changed.maps[operand] = std::move(map);
  return product->graph->add(changed, changed.operands);
}

class LayoutAssigner {
public:
  LayoutAssigner(const Graph& graph, const PassContext& context)
      : context_(context), consumers_(graph), isInvariant_(findInvariants(graph)) {}

  Value replace(Rewriter& rewriter, Value old) {
    Value node = rewriter.copy(old);
    if (node->op == Op::Contract && needsLoop(node) &&
        std::ranges::all_of(node->operands, isBuffer)) {
      const Value onCopy = withChannelsLast(node, old);
      node = onCopy ? onCopy : withMatchingOperands(node, old);
    }
    if (node->storage == Storage::Inline || consumers_.isPinned(old) || node->layout != Layout{})
      return node;
    Axes order = movedLast(allAxes(node->rank()), innermostAxes(node, old));
    if (order == allAxes(node->rank()))
      order.clear();
    return stored(node, node->storage, {.order = order});
  }

private:
  /// The operand that is the same in every call, if just one is.
  std::optional<size_t> weightsOf(Value old) const {
    if (!old || old->op != Op::Contract ||
        isInvariant_[old->operands[0]->id] == isInvariant_[old->operands[1]->id])
      return std::nullopt;
    return isInvariant_[old->operands[0]->id] ? 0 : 1;
  }

  Axes innermostAxes(Value node, Value old) const {
    if (node->op == Op::Concat)
      return std::ranges::max(node->operands, {},
                              [](Value part) { return !part->layout.order.empty(); })
          ->layout.order;
    Axes axes = allAxes(node->rank());
    std::erase_if(axes, [&](size_t axis) { return plannedSample(node)[axis] == 1; });
    // The next layer sums over the features that the weights tell apart.
    if (const Value product = anchorOf(old); const auto weights = weightsOf(product)) {
      std::erase_if(axes, [&](size_t axis) { return !dependsOn(product->maps[*weights], axis); });
      return axes;
    }
    const Dims strides = gpu::mainStrides(node);
    std::erase_if(axes, [&](size_t axis) { return strides[axis] != 1; });
    return axes;
  }

  /// A large convolution of an image, and its weight gradient, read a copy whose channels come last
  /// and fill whole accesses. Returns null if the node is neither, or needs no copy.
  Value withChannelsLast(Value product, Value old) {
    const size_t operand = copyWouldGrow(product, 0) ? 0 : 1;
    if (!copyWouldGrow(product, operand) || elementCount(plannedDomain(product)) < kWorthACopy)
      return {};
    const Value image = product->operands[operand];
    const std::optional<size_t> axis = channelsOf(product, operand);
    if (!axis)
      return {};
    const size_t variable = *product->maps[operand][*axis].asVariable();
    const Extent padded = ceilDiv(image->shape[*axis], Gpu::kWidestAccess) * Gpu::kWidestAccess;
    if (gpu::stridesThrough(product, operand)[variable] == 1 && padded == image->shape[*axis])
      return {};

    Value& copy = channelsLast_[{image->id, *axis}];
    if (!copy)
      copy = stored(copyOf(slice(computedAgainIfCheap(image), *axis, 0, padded)), Storage::Memory,
                    {.order = movedLast(allAxes(image->rank()), {*axis})});
    Node changed = *product;
    changed.operands[operand] = copy;
    if (variable >= product->rank()) {
      changed.reduction[variable - product->rank()] = padded;
      return withMatchingOperands(product->graph->add(changed, changed.operands), old);
    }
    changed.shape[variable] = padded;
    changed.storage = Storage::Memory;
    changed.layout = {};
    const Value wider = product->graph->add(changed, changed.operands);
    return stored(copyOf(slice(wider, variable, 0, product->shape[variable])), product->storage,
                  product->layout);
  }

  bool isPackedAhead(Value old, size_t operand) const {
    return context_.packsAhead && weightsOf(old) == operand;
  }

  /// The operand that is cheaper to rearrange, if either can be.
  std::optional<size_t> followerOf(Value product, Value old) const {
    const auto cost = [&](size_t operand) {
      return std::tuple(copyWouldGrow(product, operand), !isPackedAhead(old, operand),
                        plannedBytes(product->operands[operand]));
    };
    const size_t follower = cost(0) < cost(1) ? 0 : 1;
    return copyWouldGrow(product, follower) ? std::nullopt : std::optional(follower);
  }

  /// Copies one operand unless threads that follow the other through memory can follow it too.
  Value withMatchingOperands(Value product, Value old) const {
    const std::optional<size_t> follower = followerOf(product, old);
    if (!follower)
      return product;
    const size_t leader = 1 - *follower;
    const Axes terms = gpu::outermostFirst(gpu::termVariablesOf(product),
                                           gpu::stridesThrough(product, leader), product->domain());
    // Such as the channels of a depthwise convolution.
    Axes shared = allAxes(product->rank());
    Axes own = shared;
    std::erase_if(shared, [&](size_t v) { return !dependsOn(product->maps[*follower], v); });
    std::erase_if(own, [&](size_t v) { return dependsOn(product->maps[leader], v); });
    const std::optional<size_t> inner =
        variableWithUnitStride(product, leader, joined(shared, terms));
    const bool alreadyMatches =
        !inner || variableWithUnitStride(product, *follower, joined(own, {*inner}));
    if (alreadyMatches && !isPackedAhead(old, *follower))
      return product;

    PlainOperand plain = plainOperand(product, *follower);
    Axes last;
    for (const size_t variable :
         inner && *inner < product->rank() ? joined(terms, {*inner}) : terms)
      if (const size_t axis = plain.axisOf(variable);
          axis < plain.map.size() && plain.tensor->shape[axis] != kBatch)
        last.push_back(axis);
    if (plain.tensor == product->operands[*follower])
      plain.tensor = copyOf(plain.tensor);
    const Layout layout{.order = movedLast(allAxes(plain.map.size()), last)};
    return withOperand(product, *follower, stored(plain.tensor, Storage::Memory, layout),
                       plain.map);
  }

  const PassContext& context_;
  Consumers consumers_;
  std::vector<bool> isInvariant_;
  /// By the image's id and axis.
  std::map<std::pair<size_t, size_t>, Value> channelsLast_;
};

} // namespace

Graph assignGpuLayouts(const Graph& graph, const PassContext& context) {
  LayoutAssigner assigner(graph, context);
  return rewrite(graph,
                 [&](Rewriter& rewriter, Value old) { return assigner.replace(rewriter, old); });
}

} // namespace nnc
