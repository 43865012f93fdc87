#pragma once

#include "graph/graph.h"
#include "target/gpu/gpu.h"
#include "target/target.h"

namespace nnc {

/// A Scatter's result is cut into parts, each of which one thread computes alone: it sets the part
/// to the neutral value, then goes through the updates for the part's columns in order, and skips
/// those for other rows. So no two threads meet, and the result does not depend on their number.
struct ScatterSchedule {
  /// The extents of one part.
  Dims part;
  /// The axis along which a CPU's vectors lie, if there is one.
  std::optional<size_t> laneAxis;
  /// The most tasks that the work repays on a CPU, or the threads in a block of a GPU.
  int64_t threads = 1;
};

ScatterSchedule scheduleScatter(Value scatter, const Target& target);
ScatterSchedule scheduleScatter(Value scatter, const Gpu& gpu);

std::string toString(const ScatterSchedule& schedule);

} // namespace nnc
