#pragma once

#include "schedule/tiling.h"

namespace nnc {

/// The choices that decide how a nest is shared among threads. The rest of a Nest follows.
struct NestPlan {
  struct Inner {
    Value stage;
    size_t depth = 0;
  };

  Value root;
  Tiling tiling;
  std::vector<Inner> inner;

  /// The block loops outside all inner stages.
  size_t sharedLoops() const;
  int64_t blockCount() const;
  /// How many blocks of each dimension the largest share spans. A share is a run of blocks in the
  /// order of the loops.
  Dims shareOf(int64_t threads) const;
};

/// The extents of an inner stage that `root` needs for a block with these extents.
Dims extentsNeeded(Value stage, Value root, const Dims& extents);

/// The cycles that a stage takes for a block with these extents, once its operands have arrived.
double arithmeticCycles(Value stage, const Dims& extents, const Target& target);

/// Estimates when the last of so many threads is done: its arithmetic, the time that its data takes
/// to reach it, and the barrier.
double cyclesOf(const NestPlan& plan, int64_t threads, const Target& target);

} // namespace nnc
