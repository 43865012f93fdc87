#pragma once

#include "schedule/group.h"
#include "target/target.h"

#include <map>
#include <span>

namespace nnc {

/// The cycles that something takes on one thread, and on cost::kManyThreads.
struct Estimate {
  double onOne = 0;
  double onMany = 0;

  /// Both count alike when the work is shared evenly.
  double weighted() const;
  Estimate operator+(const Estimate& other) const {
    return {onOne + other.onOne, onMany + other.onMany};
  }
};

/// What it costs to compute a member whole, or in blocks.
class MemberCost {
public:
  MemberCost(const Member& member, const std::vector<Read>& reads, const Target& target);

  const Member& member() const { return member_; }
  Value root() const { return member_.root; }
  const Dims& extents() const { return extents_; }
  const std::vector<Read>& reads() const { return reads_; }
  /// For each axis, what the size of a block must be a multiple of.
  const Dims& granules() const { return granules_; }
  std::optional<size_t> laneAxis() const { return laneAxis_; }
  /// How often its own loops pass over all the panels of a product.
  int64_t passes() const { return passes_; }
  /// In a kernel of its own.
  const Estimate& alone() const { return alone_; }

  bool hasProduct() const;
  /// Whether it multiplies by weights that were packed ahead.
  bool hasWeights() const;

  /// The cycles for a block, once its operands have arrived.
  double arithmetic(const Dims& block) const;

private:
  Estimate estimateAlone() const;

  const Member& member_;
  const Target& target_;
  Dims extents_;
  const std::vector<Read>& reads_;
  Dims granules_;
  /// The register tile, unless the member is a product, which has one for each size of block.
  Dims tile_;
  std::optional<size_t> laneAxis_;
  int64_t passes_ = 1;
  mutable std::map<Dims, double> arithmetic_;
  Estimate alone_;
};

using MemberCosts = std::span<const MemberCost* const>;

Estimate estimate(MemberCosts members, const JointLoops& loops, const Target& target);

/// Gives the loops the blocks with the best estimate. There are none if all would slow one thread.
std::optional<JointLoops> withBestBlocks(MemberCosts members, JointLoops loops,
                                         const Target& target);

} // namespace nnc
