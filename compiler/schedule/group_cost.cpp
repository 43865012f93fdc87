#include "schedule/group_cost.h"

#include "schedule/costs.h"
#include "schedule/matrix.h"
#include "schedule/nest_cost.h"
#include "schedule/stage.h"
#include "schedule/tile_shape.h"

#include <algorithm>
#include <numeric>

namespace nnc {
namespace {

constexpr auto kThreads = static_cast<double>(cost::kManyThreads);

/// For one thread to read `bytes` of data that takes `held` bytes of its caches.
double transferCycles(double bytes, double held, const Target& target) {
  const auto fitsIn = [&](int64_t cache) { return 2 * held <= static_cast<double>(cache); };
  if (fitsIn(target.level1Bytes))
    return 0;
  if (fitsIn(target.level2Bytes))
    return bytes / cost::kCachedBytesPerCycle;
  return bytes /
         (fitsIn(target.level3Bytes) ? target.level3BytesPerCycle : target.memoryBytesPerCycle);
}

/// To read or write all of a tensor that lies in memory. A store fetches its line first.
double wholeCycles(double bytes, bool isWritten, const Target& target) {
  return transferCycles(isWritten ? 2 * bytes : bytes, bytes, target);
}

double resultBytes(const MemberCost& member) {
  return static_cast<double>(plannedBytes(member.root()));
}

/// The part of a tensor that a block needs, if it changes along the loops for which this holds.
template <typename Predicate>
double shareOfBlock(const JointLoops& loops, Predicate changes) {
  double share = 1;
  for (size_t loop = 0; loop < loops.blocks.size(); ++loop)
    if (changes(loop))
      share *= static_cast<double>(loops.blocks[loop]) / static_cast<double>(loops.extents[loop]);
  return share;
}

/// How many times its bytes a block moves of a tensor, if it takes only a piece of each row. The
/// hardware fetches the lines around those, which are gone before another block wants them.
double wasteOf(const MemberCost& member, const Dims& block, double inBlock, const Target& target) {
  const std::optional<size_t> axis = member.laneAxis();
  if (!axis)
    return 1;
  const int64_t fetched = std::min(member.extents()[*axis], cost::kFetchedRunFloats);
  const double waste =
      std::max(static_cast<double>(fetched) / static_cast<double>(block[*axis]), 1.0);
  return 4 * inBlock * waste > static_cast<double>(target.level2Bytes) ? waste : 1;
}

/// A tensor that a group reads from memory.
struct Input {
  double bytes = 0;
  double inBlock = 0;
  /// How often it would be fetched anyway.
  double passes = 1;
};

/// What a group's members read and write.
struct Traffic {
  /// By node id.
  std::map<size_t, Input> inputs;
  /// The bytes of each output.
  std::vector<double> outputs;
  /// The bytes that a block writes, and those of them that are local.
  double written = 0;
  double local = 0;
  /// What a block takes to read the results of other members.
  double handOverCycles = 0;
};

Traffic trafficOf(MemberCosts members, const JointLoops& loops, const Target& target) {
  const double share = shareOfBlock(loops, [](size_t) { return true; });
  Traffic traffic;
  std::vector<double> writtenBefore;
  for (size_t i = 0; i < members.size(); ++i) {
    const MemberCost& member = *members[i];
    const Dims block = loops.blockOf(i, member.extents());
    const double result = resultBytes(member);
    writtenBefore.push_back(traffic.written);
    traffic.written += result * share;
    if (loops.parts[i].isLocal)
      traffic.local += result * share;
    else
      traffic.outputs.push_back(result * wasteOf(member, block, result * share, target));

    for (const Read& read : member.reads()) {
      auto bytes = static_cast<double>(read.bytes);
      if (const auto writer = std::ranges::find(members, read.tensor, &MemberCost::root);
          writer != members.end()) {
        const double since = traffic.written - writtenBefore[writer - members.begin()];
        traffic.handOverCycles += transferCycles(bytes * share, since, target);
        continue;
      }
      const double part =
          shareOfBlock(loops, [&](size_t loop) { return read.varies[loops.parts[i].axes[loop]]; });
      if (!read.tensor->layout.panel && member.laneAxis() && read.varies[*member.laneAxis()])
        bytes *= wasteOf(member, block, bytes * part, target);
      Input& input = traffic.inputs[read.tensor->id];
      input.bytes = std::max(input.bytes, bytes);
      input.inBlock = std::max(input.inBlock, bytes * part);
      if (4 * read.bytes > target.level2Bytes)
        input.passes = static_cast<double>(member.passes());
    }
  }
  return traffic;
}

/// ..., 12, 8, 6, 4, 3, 2, 1 granules.
Dims smallerBlocksFor(int64_t extent, int64_t granule) {
  Dims sizes;
  for (int64_t power = granule; power < extent; power *= 2) {
    sizes.push_back(power);
    if (const int64_t between = power / 2 * 3; power > granule && between < extent)
      sizes.push_back(between);
  }
  std::ranges::reverse(sizes);
  return sizes;
}

} // namespace

double Estimate::weighted() const {
  return onOne + kThreads * onMany;
}

MemberCost::MemberCost(const Member& member, const std::vector<Read>& reads, const Target& target)
    : member_(member), target_(target), extents_(plannedShape(member.root)), reads_(reads),
      granules_(granulesOf(member.root, extents_)), tile_(extents_.size(), 1) {
  const Tiling tiling = tileWhole(member.root, member.inner, target);
  const bool isProduct = matrixAxesOf(anchorOf(member.root)).has_value();
  for (const auto& [axes, tile, block] : tiling.dimensions) {
    if (axes.size() != 1)
      continue;
    const size_t axis = axes[0];
    tile_[axis] = isProduct ? 1 : tile;
    if (!member.inner.empty())
      granules_[axis] = member.root->shape[axis] == kBatch ? 1 : block;
    else if (axis == tiling.lanes.axis) // No two threads should write to one cache line.
      granules_[axis] = isProduct ? tile : std::max(target.lanes, kCacheLineFloats);
  }
  // No block may cross the edge of a panel.
  if (const auto& panel = member.root->layout.panel)
    granules_[panel->axis] = std::lcm(granules_[panel->axis], panel->size);
  for (const Read& read : reads_)
    if (const auto& axis = tiling.lanes.axis;
        axis && read.varies[*axis] && read.tensor->layout.panel)
      granules_[*axis] = std::lcm(granules_[*axis], read.tensor->layout.panel->size);
  laneAxis_ = tiling.lanes.axis;
  passes_ = tiling.dimensions.empty() ? 1 : tiling.blockCount(0);
  alone_ = estimateAlone();
}

bool MemberCost::hasProduct() const {
  return std::ranges::any_of(
      reads_, [](const Read& read) { return read.tensor->layout.panel.has_value(); });
}

bool MemberCost::hasWeights() const {
  return std::ranges::any_of(reads_, [](const Read& read) {
    return read.tensor->layout.panel && read.tensor->op == Op::Param;
  });
}

double MemberCost::arithmetic(const Dims& block) const {
  const auto [entry, isNew] = arithmetic_.try_emplace(block);
  if (!isNew)
    return entry->second;
  // A part of a tile has too few sums in flight, and takes as long as a whole one.
  Dims padded = block;
  for (size_t axis = 0; axis < block.size(); ++axis)
    padded[axis] = std::min(roundUp(block[axis], tile_[axis]), extents_[axis]);
  double cycles = cost::kBlockCycles + arithmeticCycles(root(), padded, target_);
  for (const Value stage : member_.inner)
    cycles += arithmeticCycles(stage, extentsNeeded(stage, root(), block), target_);
  return entry->second = cycles;
}

Estimate MemberCost::estimateAlone() const {
  const double work = arithmetic(extents_);
  double onOne = cost::kCallCycles + work + wholeCycles(resultBytes(*this), true, target_);
  for (const Read& read : reads_)
    onOne += wholeCycles(static_cast<double>(read.bytes), false, target_);

  double tiles = 1;
  for (size_t axis = 0; axis < extents_.size(); ++axis)
    tiles *= static_cast<double>(ceilDiv(extents_[axis], std::max(tile_[axis], granules_[axis])));
  const double threads = std::min(tiles, kThreads);
  // Threads cut along the axis that leaves each the least to read.
  double onMany = onOne;
  for (size_t axis = 0; axis < extents_.size(); ++axis) {
    double bytes = resultBytes(*this) / threads;
    for (const Read& read : reads_)
      bytes += static_cast<double>(read.bytes) / (read.varies[axis] ? threads : 1);
    onMany = std::min(onMany, work / threads * cost::kUnevenShares +
                                  bytes / cost::kSharedBytesPerCycle + cost::kBarrierCycles);
  }
  return {onOne, onMany};
}

Estimate estimate(MemberCosts members, const JointLoops& loops, const Target& target) {
  const double share = shareOfBlock(loops, [](size_t) { return true; });
  const auto blocks = static_cast<double>(loops.blockCount());
  const Traffic traffic = trafficOf(members, loops, target);
  double block =
      traffic.handOverCycles + transferCycles(2 * traffic.local, traffic.written, target);
  for (size_t i = 0; i < members.size(); ++i)
    block += members[i]->arithmetic(loops.blockOf(i, members[i]->extents()));

  // The cycles to move the tensors in memory, and the bytes of them that each of many threads
  // moves.
  double moving = 0;
  double bytesOfThread = 0;
  for (const double bytes : traffic.outputs) {
    moving += wholeCycles(bytes, true, target);
    bytesOfThread += bytes * std::max(share, 1 / kThreads);
  }
  double touched = traffic.written;
  for (const auto& [node, input] : traffic.inputs)
    touched += input.inBlock;
  const bool blockOutgrowsCache = 4 * touched > 3 * static_cast<double>(target.level2Bytes);
  for (const auto& [node, input] : traffic.inputs) {
    moving += wholeCycles(input.bytes, false, target);
    bytesOfThread += std::max(input.inBlock, input.bytes / kThreads);
    if (blockOutgrowsCache)
      block += std::max(input.inBlock - input.bytes * input.passes / blocks, 0.0) /
               cost::kPrefetchedBytesPerCycle;
  }

  const double onOne = cost::kCallCycles + block / share + moving;
  const auto turns = static_cast<double>(ceilDiv(loops.blockCount(), cost::kManyThreads));
  const double onMany = block * (turns + cost::kStragglerShare) +
                        bytesOfThread / cost::kSharedBytesPerCycle + cost::kBarrierCycles;
  return {onOne, std::min(onOne, onMany)};
}

std::optional<JointLoops> withBestBlocks(MemberCosts members, JointLoops loops,
                                         const Target& target) {
  double mostOnOne = 0;
  for (const MemberCost* member : members)
    mostOnOne += member->alone().onOne * cost::kMostLossOfOneThread;
  std::optional<JointLoops> best;
  double lowest = 0;
  const auto consider = [&] {
    const Estimate cycles = estimate(members, loops, target);
    if (cycles.onOne <= mostOnOne && (!best || cycles.weighted() < lowest)) {
      best = loops;
      lowest = cycles.weighted();
    }
  };
  // One loop after another shrinks to its least block, so that a block stays one run of memory.
  loops.blocks = loops.extents;
  consider();
  for (size_t loop = 0; loop < loops.extents.size(); ++loop) {
    int64_t granule = 1;
    for (size_t i = 0; i < members.size(); ++i)
      granule = std::lcm(granule, members[i]->granules()[loops.parts[i].axes[loop]]);
    for (const int64_t size : smallerBlocksFor(loops.extents[loop], granule)) {
      loops.blocks[loop] = size;
      consider();
    }
  }
  return best;
}

} // namespace nnc
