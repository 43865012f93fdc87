#include "loops/lower.h"

#include "loops/gpu/lower_stage.h"
#include "loops/kernel_pattern.h"
#include "loops/lower_kernel.h"
#include "loops/lower_scan.h"
#include "loops/lower_scatter.h"
#include "loops/plan_memory.h"
#include "schedule/grouping.h"
#include "schedule/scheduler.h"
#include "schedule/stage.h"
#include "support/error.h"

#include <algorithm>
#include <set>

namespace nnc::loops {
namespace {

void describe(Call& call, const Group& group) {
  const std::vector<Value> nodes = group.nodes();
  for (const Member& member : group.members)
    for (const Value stage : joined(member.inner, {member.root}))
      call.stages.push_back(stage->id);
  call.shape = group.members.back().root->shape;
  call.layers = layersOf(nodes);
  for (const Value node : nodes)
    if (node->op == Op::Contract && needsLoop(node) && node->storage != Storage::OnDemand)
      call.flops = call.flops + 2 * productOf(node->domain());
}

std::shared_ptr<const Literal> valuesInMemory(Value constant) {
  if (constant->values->dtype() == constant->dtype)
    return constant->values;
  return std::make_shared<const Literal>(constant->dtype, constant->values->numbers());
}

/// A GPU runs kernels side by side unless they share memory. So a buffer up to this size keeps its
/// place for some calls after its last, during which a kernel that uses it may lag behind.
constexpr int64_t kLargestLingeringBytes = 8 << 20;
constexpr int64_t kLingeringCalls = 48;

using LowerGroup =
    std::function<std::vector<LoweredKernel>(const Group&, const std::vector<Placement>&)>;

/// Lowers each pattern once.
class KernelCache {
public:
  KernelCache(const std::vector<Placement>& placements, LowerGroup lowerGroup, bool usesAlignment)
      : placements_(placements), lowerGroup_(std::move(lowerGroup)), usesAlignment_(usesAlignment) {
  }

  std::vector<LoweredKernel> kernelsFor(const Group& group) {
    KernelPattern pattern(group, placements_);
    Dims alignments;
    for (const Value node : pattern.nodes())
      alignments.push_back(usesAlignment_ && isBuffer(node) ? alignmentOf(placements_[node->id])
                                                            : 0);
    std::vector<Entry>& similar = entries_[{plannedShape(group.members.back().root), alignments}];
    const auto known = std::ranges::find(similar, pattern, &Entry::pattern);
    if (known == similar.end())
      return similar.emplace_back(Entry{std::move(pattern), lowerGroup_(group, placements_)})
          .lowered;
    std::vector<LoweredKernel> kernels = known->lowered;
    for (LoweredKernel& lowered : kernels)
      for (Value& buffer : lowered.buffers)
        if (buffer)
          buffer = pattern.nodes().at(known->pattern.positionOf(buffer));
    return kernels;
  }

private:
  struct Entry {
    KernelPattern pattern;
    std::vector<LoweredKernel> lowered;
  };

  const std::vector<Placement>& placements_;
  LowerGroup lowerGroup_;
  bool usesAlignment_;
  std::map<std::pair<Dims, Dims>, std::vector<Entry>> entries_;
};

class ProgramLowering {
public:
  ProgramLowering(const Graph& graph, const Bindings& bindings, const Target& target,
                  LowerGroup lowerGroup, const LowerGraph& lowerGraph, bool isForGpu)
      : placements_(placeBuffers(graph, bindings)),
        kernels_(placements_, std::move(lowerGroup), isForGpu),
        program_{.batch = graph.sizes.batch, .isForGpu = isForGpu} {
    Overwritten overwritten;
    for (const Value node : graph.nodes())
      if (const Value owner = placements_[node->id].owner;
          owner && owner != node && owner->kind() == OpKind::Source)
        overwritten[node->id] = owner;
    for (const Group& group : groupStages(graph, overwritten, target)) {
      if (const Value root = group.members.front().root; root->op == Op::Scan)
        addCallsOf(lowerScan(root, lowerGraph), root);
      else
        addCalls(group);
    }
  }

  Program finish() {
    for (Allocation& allocation : allocations_)
      if (program_.isForGpu && allocation.bytes <= kLargestLingeringBytes)
        allocation.life.high += kLingeringCalls;
    // A vector that is loaded at the end of the last buffer needs room too.
    program_.sharedBytes = planMemory(allocations_) + (allocations_.empty() ? 0 : 2 * kAlignment);
    for (size_t i = 0; i < program_.calls.size(); ++i)
      for (const Value node : buffersOfCalls_[i])
        program_.calls[i].buffers.push_back(node ? addressOf(node) : addressOfParts(i));
    for (const Inner& inner : inners_)
      for (size_t i = inner.firstCall; i < inner.endCall; ++i)
        for (Address& address : program_.calls[i].buffers)
          address = addressOutside(inner, address);
    return std::move(program_);
  }

private:
  /// A program whose calls have become part of this one.
  struct Inner {
    std::vector<Value> arguments;
    size_t firstCall = 0;
    size_t endCall = 0;
    size_t firstConstant = 0;
    /// The allocation for its workspace.
    size_t workspace = 0;
  };

  /// The program's arguments are the node's operands, and then the node.
  void addCallsOf(Program inner, Value node) {
    const std::vector<Value> arguments = joined(node->operands, {node});
    const auto touchAll = [&] { std::ranges::for_each(arguments, [&](Value x) { touch(x); }); };
    touchAll();
    const size_t first = program_.calls.size();
    for (Call& call : inner.calls) {
      call.stages = {node->id};
      program_.calls.push_back(std::move(call));
      buffersOfCalls_.emplace_back();
    }
    touchAll();
    const size_t end = program_.calls.size();
    inners_.push_back({arguments, first, end, program_.constants.size(), allocations_.size()});
    allocations_.push_back({std::max(inner.sharedBytes, kAlignment),
                            {static_cast<int64_t>(first), static_cast<int64_t>(end)}});
    program_.constants = joined(program_.constants, inner.constants);
    program_.scratchBytes = std::max(program_.scratchBytes, inner.scratchBytes);
  }

  Address addressOutside(const Inner& inner, Address address) const {
    if (address.space == Address::Space::Constant) {
      address.number += inner.firstConstant;
    } else if (address.space == Address::Space::Workspace) {
      address.offset += allocations_[inner.workspace].offset;
    } else {
      const Address whole = addressOf(inner.arguments[address.number]);
      address = {whole.space, whole.number, whole.offset + address.offset, address.bytes,
                 address.stride};
    }
    return address;
  }

  void addCalls(const Group& group) {
    const size_t first = program_.calls.size();
    const std::vector<LoweredKernel> kernels = kernels_.kernelsFor(group);
    for (const LoweredKernel& lowered : kernels)
      if (!lowered.kernel->body.empty())
        addCall(group, lowered);
    for (size_t i = 0; i < group.members.size(); ++i) {
      const Value root = group.members[i].root;
      if (const Value owner = placements_[root->id].owner; owner->kind() == OpKind::Source)
        gone_.insert(owner->id);
      if (group.joint && group.joint->parts[i].isLocal)
        gone_.insert(root->id);
    }
    if (kernels.size() == 2) {
      partsOfCalls_[first] = partsOfCalls_[first + 1] = allocations_.size();
      const auto now = static_cast<int64_t>(first);
      allocations_.push_back({roundUp(kernels[0].partsBytes, kAlignment), {now, now + 1}});
      program_.calls.back().flops = 0;
    }
  }

  void addCall(const Group& group, const LoweredKernel& lowered) {
    if (lowered.threading)
      program_.scratchBytes = std::max({program_.scratchBytes, lowered.kernel->scratchBytes(),
                                        lowered.threading->scratchBytes()});
    for (const Value node : lowered.buffers)
      if (node)
        touch(node);
    program_.calls.push_back({.kernel = lowered.kernel, .threading = lowered.threading});
    describe(program_.calls.back(), group);
    buffersOfCalls_.push_back(lowered.buffers);
  }

  void touch(Value node) {
    const Placement& placement = placements_[node->id];
    const auto now = static_cast<int64_t>(program_.calls.size());
    ensure(!gone_.contains(node->id), "nothing reads a tensor that is no longer there");
    if (placement.address)
      return;
    if (node->op == Op::Constant) {
      if (numbers_.try_emplace(node->id, program_.constants.size()).second)
        program_.constants.push_back(valuesInMemory(node));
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
      return {Address::Space::Constant, numbers_.at(node->id), 0, bufferBytes(node)};
    Address address =
        placement.address
            ? *placement.address
            : Address{.space = Address::Space::Workspace,
                      .offset = allocations_[numbers_.at(placement.owner->id)].offset};
    address.offset += placement.offset * bytesOf(node->dtype);
    address.bytes = bufferBytes(placement.owner) - placement.offset * bytesOf(node->dtype);
    return address;
  }

  Address addressOfParts(size_t call) const {
    const Allocation& parts = allocations_[partsOfCalls_.at(call)];
    return {Address::Space::Workspace, 0, parts.offset, parts.bytes};
  }

  std::vector<Placement> placements_;
  KernelCache kernels_;
  Program program_;
  std::vector<std::vector<Value>> buffersOfCalls_;
  std::vector<Inner> inners_;

  std::vector<Allocation> allocations_;
  /// By node id: which allocation or constant it is.
  std::map<size_t, size_t> numbers_;
  /// By call: the allocation for the parts of its stage's sums.
  std::map<size_t, size_t> partsOfCalls_;
  /// The sources that have been updated in place, and the nodes that only lived in scratch.
  std::set<size_t> gone_;
};

} // namespace

Program lower(const Graph& graph, const Bindings& bindings, const Target& target) {
  const auto lowerGroup = [&](const Group& group, const std::vector<Placement>& placements) {
    if (const Value root = group.members.front().root; root->op == Op::Scatter)
      return std::vector{lowerScatter(root, placements, target)};
    return std::vector{lowerKernel(group, placements, scheduleKernel(group, target))};
  };
  const auto lowerGraph = [&](const Graph& body, const Bindings& own) {
    return lower(body, own, target);
  };
  return ProgramLowering(graph, bindings, target, lowerGroup, lowerGraph, false).finish();
}

Program lower(const Graph& graph, const Bindings& bindings, const Gpu& gpu) {
  const auto lowerGroup = [&](const Group& group, const std::vector<Placement>& placements) {
    const Value root = group.members.front().root;
    if (root->op == Op::Scatter)
      return std::vector{lowerScatter(root, placements, gpu)};
    return gpu::lowerStage(root, placements, gpu);
  };
  const auto lowerGraph = [&](const Graph& body, const Bindings& own) {
    return lower(body, own, gpu);
  };
  return ProgramLowering(graph, bindings, Target::gpu(), lowerGroup, lowerGraph, true).finish();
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
