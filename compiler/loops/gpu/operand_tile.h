#pragma once

#include "loops/gpu/stage_kernel.h"

namespace nnc::loops::gpu {

/// One operand of a product, on its way through shared memory to a warp's registers.
///
/// A warp's 32 lanes are 8 groups of 4. Of a slice of 16 terms, lane `t` of each group holds the
/// terms `4t` to `4t + 3`, in the rows (or columns) of its group. That is not the order in which a
/// tensor core numbers them, but a sum does not care, and it makes all loads 16 bytes wide.
class OperandTile {
public:
  static constexpr int64_t kGroups = 8;
  static constexpr int64_t kLanesInGroup = 4;
  static constexpr int64_t kTermsPerLane = ProductSchedule::kSlice / kLanesInGroup;

  /// `start` is the tile's place within a stage, and `first` its first row.
  OperandTile(StageKernel& kernel, const ProductSchedule& schedule,
              const ProductSchedule::Side& side, const Access& start, Index first);

  const Walk& walk() const { return walk_; }
  const Index& first() const { return first_; }
  int64_t rowsPerLane() const { return side_.perWarp / kGroups; }
  /// Within the tile, the row that a group of lanes holds as its `slot`th.
  Index rowOf(const Index& warp, const Index& group, const Index& slot) const;

  /// Starts to copy the terms from `firstTerm` on into a stage. `point` says which product it is.
  void fetch(const Point& point, const Walk& terms, const Index& firstTerm, const Index& stage);
  /// A lane's terms of one slice of a stage, in one row.
  std::vector<Register> load(const Index& stage, const Index& slice, const Index& lane,
                             const Index& row);

private:
  /// An element of the operand, and the tests for whether it is there.
  struct Source {
    Access access;
    std::vector<Guard> inBounds;
  };

  Access placeOf(const Index& stage, const Index& term, const Index& row) const;
  Source locate(const Point& point) const;
  int64_t widestCopy(const Point& point, const Walk& terms) const;

  StageKernel& kernel_;
  KernelBuilder& builder_;
  const ProductSchedule& schedule_;
  const ProductSchedule::Side& side_;
  Walk walk_;
  Access start_;
  Index first_;
};

} // namespace nnc::loops::gpu
