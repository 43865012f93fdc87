#include "loops/lower_kernel.h"

#include "loops/fill_halo.h"
#include "loops/interleave_chains.h"
#include "loops/loop_nest.h"
#include "loops/transpose_accesses.h"
#include "loops/verify_accesses.h"

#include <span>

namespace nnc::loops {
namespace {

/// Builds one kernel, whose block number stands for the loops that threads share.
class KernelLowering {
public:
  KernelLowering(const Schedule& schedule, const Graph& graph,
                 const std::vector<Placement>& placements)
      : schedule_(schedule), kernel_{.lanes = schedule.lanes, .blockCount = 1},
        builder_(kernel_, kernel_.body), buffers_(kernel_, placements) {
    kernel_.space.addSizes(graph.sizes);
  }

  KernelBuffers& buffers() { return buffers_; }

  /// `stages` ends in `root`, unless that is a concatenation.
  void emitAlone(const Nest& nest, std::span<const Value> stages, Value root) {
    const Region whole = wholeOf(root);
    if (!stages.empty()) {
      Dims blocks;
      for (size_t i = 0; i < nest.sharedLoops; ++i)
        blocks.push_back(nest.tiling().dimensions[i].block);
      const Point numbers = shareLoops(neededCounts(builder_, root, nest.tiling(), whole), blocks);
      emitNest(builder_, buffers_, schedule_.registers, nest, stages, whole, numbers);
    }
    fillWholeHalo(root, nest.mostTasks);
  }

  void emitJointly(const std::vector<Member>& members) {
    const JointLoops& joint = *schedule_.joint;
    const Value first = members.front().root;
    const Region whole = wholeOf(first);
    std::vector<Index> counts;
    std::vector<Index> needed;
    for (const size_t axis : joint.parts.front().axes) {
      counts.push_back(whole[axis].count);
      needed.push_back(builder_.extent(first->shape[axis]));
    }
    emitJointBlock(members, counts, shareLoops(needed, joint.blocks), {});
    for (size_t i = 0; i < members.size(); ++i)
      if (!fillsHaloByBlocks(members[i].root, joint.parts[i]))
        fillWholeHalo(members[i].root, schedule_.jointTasks);
  }

  Kernel finish() {
    transposeAccesses(kernel_);
    interleaveChains(kernel_);
    verifyAccesses(kernel_, buffers_.sizesOfPassed());
    return std::move(kernel_);
  }

private:
  Region wholeOf(Value node) {
    Region region;
    for (const int64_t extent : plannedShape(node))
      region.push_back({0, extent});
    if (isBatched(node->shape))
      region[0].count = builder_.extent(kBatch);
    return region;
  }

  /// Numbers the blocks of loops over so many indices, and returns which one each loop is at.
  Point shareLoops(const std::vector<Index>& counts, const Dims& blocks) {
    IndexSpace& space = kernel_.space;
    Point numbers;
    for (size_t i = 0; i < blocks.size(); ++i) {
      numbers.push_back(space.quotient(counts[i] + (blocks[i] - 1), blocks[i]));
      kernel_.blockCount = space.product(kernel_.blockCount, numbers.back());
    }
    kernel_.block = space.freeVariable({0, space.range(kernel_.blockCount).high - 1});
    return space.unflatten(kernel_.block, numbers);
  }

  /// `spans` is what the joint loops so far have narrowed their axes to.
  void emitJointBlock(const std::vector<Member>& members, const std::vector<Index>& counts,
                      const Point& numbers, const Region& spans) {
    const size_t loop = spans.size();
    if (loop == counts.size()) {
      for (size_t i = 0; i < members.size(); ++i)
        emitMember(members[i], schedule_.nests[i], schedule_.joint->parts[i], spans);
      return;
    }
    const int64_t size = schedule_.joint->blocks[loop];
    builder_.forPiece(numbers[loop], counts[loop], size, [&](const Index& at, const Index& count) {
      emitJointBlock(members, counts, numbers, joined(spans, {{at * size, count}}));
    });
  }

  void emitMember(const Member& member, const Nest& nest, const JointLoops::Part& part,
                  const Region& spans) {
    Region region = wholeOf(member.root);
    for (size_t loop = 0; loop < spans.size(); ++loop)
      region[part.axes[loop]] = spans[loop];
    if (part.isLocal)
      buffers_.holdInScratch(member.root, region);
    emitNest(builder_, buffers_, schedule_.registers, nest, member.stages(), region);
    if (fillsHaloByBlocks(member.root, part))
      fillHalo(builder_, buffers_, member.root, region);
  }

  static bool fillsHaloByBlocks(Value node, const JointLoops::Part& part) {
    return !node->layout.halo.empty() && blocksOwnTheirHalo(node, part.axes);
  }

  void fillWholeHalo(Value node, int64_t tasks) {
    const Region whole = wholeOf(node);
    if (tasks > 1)
      fillShareOfHalo(builder_, buffers_, node, whole, kernel_.block, kernel_.blockCount);
    else if (!node->layout.halo.empty())
      builder_.ifWithin(kernel_.block, {0, 0}, [&] { fillHalo(builder_, buffers_, node, whole); });
  }

  const Schedule& schedule_;
  Kernel kernel_;
  KernelBuilder builder_;
  KernelBuffers buffers_;
};

/// `ofCall` gains any buffer that only a phase reads.
void lowerPhases(Threading& threading, std::span<const Value> stages, KernelBuffers& ofCall,
                 const std::vector<Placement>& placements) {
  const Schedule& schedule = threading.schedule;
  const std::span shared = stages.first(schedule.nestsForMany.size() - 1);
  for (const Value stage : shared)
    threading.sharedStages.push_back(
        scratchBytesOf(stage, placements[stage->id].strides, schedule.lanes));
  for (const Nest& nest : schedule.nestsForMany) {
    KernelLowering phase(schedule, *stages.back()->graph, placements);
    for (const Value stage : shared)
      phase.buffers().bufferOf(stage);
    for (const Value node : ofCall.passed())
      phase.buffers().bufferOf(node);
    const std::span own = stages.subspan(threading.phases.size(), nest.stages.size());
    phase.emitAlone(nest, own, own.back());
    for (const Value node : std::span(phase.buffers().passed()).subspan(shared.size()))
      ofCall.bufferOf(node);
    threading.phases.push_back(phase.finish());
  }
}

} // namespace

LoweredKernel lowerKernel(const Group& group, const std::vector<Placement>& placements,
                          Schedule schedule) {
  verify(schedule, group);
  const Member& first = group.members.front();
  const auto threading = std::make_shared<Threading>(Threading{std::move(schedule)});
  KernelLowering lowering(threading->schedule, *first.root->graph, placements);
  if (threading->schedule.joint)
    lowering.emitJointly(group.members);
  else
    lowering.emitAlone(threading->schedule.nests.front(), first.stages(), first.root);
  if (!threading->schedule.nestsForMany.empty())
    lowerPhases(*threading, first.stages(), lowering.buffers(), placements);
  return {std::make_shared<const Kernel>(lowering.finish()), lowering.buffers().passed(),
          threading};
}

} // namespace nnc::loops
