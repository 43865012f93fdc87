#pragma once

#include "loops/gpu/walk.h"
#include "loops/lower_kernel.h"
#include "loops/tile_evaluator.h"
#include "schedule/gpu/schedule.h"

namespace nnc::loops::gpu {

using nnc::gpu::ProductSchedule;
using nnc::gpu::ReductionSchedule;
using nnc::gpu::Schedule;

/// What all of a stage's kernels on a GPU have in common: blocks and threads, buffers, and what
/// becomes of the anchor's sums. Each thread computes on scalars.
class StageKernel {
public:
  /// The kernel either writes the schedule's parts, if it has any, or else `finishes` the stage.
  StageKernel(Value root, const Schedule& schedule, bool finishes,
              const std::vector<Placement>& placements);
  StageKernel(const StageKernel&) = delete;
  StageKernel& operator=(const StageKernel&) = delete;

  Value root() const { return root_; }
  /// Null if there is none.
  Value anchor() const { return anchor_; }
  KernelBuilder& builder() { return builder_; }
  KernelBuffers& buffers() { return buffers_; }
  TileEvaluator& evaluator() { return evaluator_; }
  bool updatesInPlace() const { return placements_[root_->id].owner->kind() == OpKind::Source; }
  /// In bytes.
  int64_t alignmentOf(Value buffer) const;

  // Each of these is called once, and gives the digits of the block's or the thread's number.
  Point launchBlocks(const Dims& counts);
  Point launchThreads(const Dims& counts);
  const Index& thread() const { return kernel_.thread; }
  size_t addSharedBuffer(DType dtype, int64_t bytes);

  /// Where one part of the sum for a result lies between the two kernels.
  Access partOf(const Index& part, const Point& result);

  /// Neighbouring results, and the anchor's value at each.
  struct Run {
    std::vector<Point> points;
    std::vector<Register> sums;
    /// Where these fail, the points are stand-ins that are safe to compute, but not to store.
    std::vector<Guard> guards;
  };
  /// Stores the sums as a part, or finishes the stage with them.
  void deliver(const std::vector<Run>& runs, const Index& part);

  LoweredKernel take(std::string description);

private:
  Value root_;
  Value anchor_;
  const Schedule& schedule_;
  bool finishes_;
  const std::vector<Placement>& placements_;
  Kernel kernel_;
  KernelBuilder builder_;
  KernelBuffers buffers_;
  TileEvaluator evaluator_;
};

/// Runs `step` on `values` for each number below `count`, and returns what the last step gives.
using Step = std::function<std::vector<Register>(const Index&, std::vector<Register> values)>;
std::vector<Register> iterate(StageKernel& kernel, const Index& count, std::vector<Register> values,
                              const Step& step);

} // namespace nnc::loops::gpu
