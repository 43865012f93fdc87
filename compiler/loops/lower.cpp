#include "loops/lower.h"

#include "loops/kernel_pattern.h"
#include "loops/lower_kernel.h"
#include "loops/plan_memory.h"
#include "support/error.h"
#include "target/scheduler.h"
#include "target/stage.h"

#include <algorithm>
#include <set>

namespace nnc::loops {
namespace {

void describe(Call& call, Value root) {
  const std::vector<Value> nodes = nodesOfKernel(root);
  call.shape = root->shape;
  call.layers = layersOf(nodes);
  for (const Value node : nodes)
    if (node->op == Op::Contract && !isTransform(node) && node->storage != Storage::OnDemand)
      call.flops += 2 * elementCount(node->domain(), root->graph->batch);
}

/// Lowers each pattern once.
class KernelCache {
public:
  KernelCache(const std::vector<Placement>& placements, const Target& target)
      : placements_(placements), target_(target) {}

  LoweredKernel kernelFor(Value root) {
    KernelPattern pattern(root, placements_);
    std::vector<Entry>& similar = entries_[{root->shape, pattern.nodes().size()}];
    const auto known = std::ranges::find(similar, pattern, &Entry::pattern);
    if (known == similar.end())
      return similar
          .emplace_back(Entry{std::move(pattern),
                              lowerKernel(root, placements_, scheduleKernel(root, target_))})
          .lowered;
    LoweredKernel lowered = known->lowered;
    for (Value& buffer : lowered.buffers)
      buffer = pattern.nodes().at(known->pattern.positionOf(buffer));
    return lowered;
  }

private:
  struct Entry {
    KernelPattern pattern;
    LoweredKernel lowered;
  };

  const std::vector<Placement>& placements_;
  const Target& target_;
  std::map<std::pair<Shape, size_t>, std::vector<Entry>> entries_;
};

class ProgramLowering {
public:
  ProgramLowering(const Graph& graph, const Bindings& bindings, const Target& target)
      : placements_(placeBuffers(graph, bindings)), kernels_(placements_, target) {
    program_.batch = graph.batch;
  }

  void addCall(Value root) {
    auto [kernel, buffers, threading] = kernels_.kernelFor(root);
    if (kernel->body.empty())
      return;
    program_.scratchBytes = std::max(program_.scratchBytes, kernel->scratchBytes());
    if (threading)
      program_.scratchBytes = std::max(program_.scratchBytes, threading->scratchBytes());

    for (const Value node : buffers)
      touch(node);
    if (const Value owner = placements_[root->id].owner; owner->kind() == OpKind::Source)
      overwritten_.insert(owner->id);
    describe(program_.calls.emplace_back(Call{.kernel = kernel, .threading = threading}), root);
    buffersOfCalls_.push_back(std::move(buffers));
  }

  Program finish() {
    // A vector that is loaded at the end of the last buffer needs room too.
    program_.sharedBytes = planMemory(allocations_) + (allocations_.empty() ? 0 : 2 * kAlignment);
    for (size_t i = 0; i < program_.calls.size(); ++i)
      for (const Value node : buffersOfCalls_[i])
        program_.calls[i].buffers.push_back(addressOf(node));
    return std::move(program_);
  }

private:
  void touch(Value node) {
    const Placement& placement = placements_[node->id];
    const auto now = static_cast<int64_t>(program_.calls.size());
    ensure(!overwritten_.contains(node->id), "nothing reads a tensor after its update in place");
    if (placement.address)
      return;
    if (node->op == Op::Constant) {
      if (numbers_.try_emplace(node->id, program_.constants.size()).second)
        program_.constants.push_back({node->dtype, node->values});
      return;
    }
    ensure(node->storage == Storage::Memory, "each source that is read has an address");
    const auto [number, isNew] = numbers_.try_emplace(placement.owner->id, allocations_.size());
    if (isNew)
      allocations_.push_back({roundUp(bufferBytes(placement.owner), kAlignment), {now, now}});
    allocations_[number->second].life.high = now;
  }

  Address addressOf(Value node) const {
    const Placement& placement = placements_[node->id];
    if (node->op == Op::Constant)
      return {Address::Space::Constant, numbers_.at(node->id)};
    Address address =
        placement.address
            ? *placement.address
            : Address{.space = Address::Space::Workspace,
                      .offset = allocations_[numbers_.at(placement.owner->id)].offset};
    address.offset += placement.offset * bytesOf(node->dtype);
    return address;
  }

  std::vector<Placement> placements_;
  KernelCache kernels_;
  Program program_;
  std::vector<std::vector<Value>> buffersOfCalls_;

  std::vector<Allocation> allocations_;
  /// By node id: which allocation or constant it is.
  std::map<size_t, size_t> numbers_;
  std::set<size_t> overwritten_;
};

} // namespace

int64_t bufferBytes(Value node) {
  return elementCount({stridesOf(node->layout, plannedShape(node)).size, bytesOf(node->dtype)});
}

Program lower(const Graph& graph, const Bindings& bindings, const Target& target) {
  ProgramLowering lowering(graph, bindings, target);
  for (const Value node : graph.nodes())
    if (node->storage == Storage::Memory && node->kind() != OpKind::Source)
      lowering.addCall(node);
  return lowering.finish();
}

std::vector<Value> nodesOfKernel(Value root) {
  std::vector<Value> nodes;
  for (const Value stage : joined(scratchStagesOf(root), {root})) {
    if (const Value node = checkedOf(stage))
      std::ranges::copy(nodesOfStage(node->operands[checked::kExact]), std::back_inserter(nodes));
    std::ranges::copy(nodesOfStage(stage), std::back_inserter(nodes));
  }
  return nodes;
}

std::vector<Origin> layersOf(const std::vector<Value>& nodes) {
  std::vector<Origin> layers;
  for (const Value node : nodes)
    if (node->kind() != OpKind::Source && !node->origin.kind.empty() &&
        std::ranges::count(layers, node->origin) == 0)
      layers.push_back(node->origin);
  return layers;
}

} // namespace nnc::loops
