#pragma once

#include "loops/kernel_builder.h"

namespace nnc::loops::gpu {

/// Several variables, walked as one in row-major order. A call with smaller sizes just stops
/// early.
class Walk {
public:
  Walk(KernelBuilder& builder, const Axes& variables, const Shape& domain);

  /// The number of positions at the bounds.
  int64_t planned() const { return planned_; }
  /// The longest run, up to the widest access, that no varying axis steps within.
  int64_t widestRun() const;

  /// `point` with the walk's variables as they are at `position`.
  Point at(Point point, const Index& position) const;
  /// The other way round.
  Index positionOf(const Point& point) const;

  /// Holds for a run of `length` positions that exists in this call.
  Guard has(const Index& run, int64_t length = 1) const;
  /// The last run in place of any after it.
  Index clamped(const Index& run, int64_t length) const;

private:
  KernelBuilder& builder_;
  Axes variables_;
  Point extents_;
  /// The product of the fixed extents that lie inside all varying ones.
  int64_t fixedRun_ = 1;
  int64_t planned_ = 1;
  Index count_ = 1;
};

} // namespace nnc::loops::gpu
