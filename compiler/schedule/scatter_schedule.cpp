#include "schedule/scatter_schedule.h"

#include "graph/access.h"
#include "schedule/costs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace nnc {
namespace {

/// A task repays its start after this many elements.
constexpr int64_t kElementsPerTask = 1 << 15;
/// Looking at an index takes about as long as setting this many elements.
constexpr int64_t kElementsPerIndex = 16;
/// Threads with fewer columns would mostly write to the same cache lines.
constexpr int64_t kFewestColumns = 32;

/// Enough to keep a GPU's memory busy.
constexpr int64_t kGpuThreads = 1 << 16;
constexpr int64_t kGpuThreadsInBlock = 128;

} // namespace

ScatterSchedule scheduleScatter(Value scatter, const Target& target) {
  const Dims shape = plannedShape(scatter);
  const int64_t results = elementCount(shape);
  const int64_t updates = elementCount(plannedShape(scatter->operands[0]));
  const int64_t indices = elementCount(plannedShape(scatter->operands[1]));
  ScatterSchedule schedule{.part = Dims(shape.size(), 1),
                           .threads = std::clamp<int64_t>((results + updates) / kElementsPerTask, 1,
                                                          cost::kManyThreads)};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      schedule.laneAxis = scatter->shape[axis].isFixed() ? std::optional(axis) : std::nullopt;

  // Whole rows lie together in memory, but each range of them has to look at all indices.
  const int64_t ranges =
      std::clamp<int64_t>(results / (indices * kElementsPerIndex), 1, schedule.threads);
  schedule.part[scatter->axis] = ceilDiv(shape[scatter->axis], ranges);
  if (const auto axis = schedule.laneAxis; axis && axis != scatter->axis) {
    const int64_t columns = ceilDiv(shape[*axis], schedule.threads / ranges);
    schedule.part[*axis] =
        std::min(shape[*axis], roundUp(columns, std::max(kFewestColumns, target.lanes)));
  }
  return schedule;
}

ScatterSchedule scheduleScatter(Value scatter, const Gpu& /*gpu*/) {
  const Dims shape = plannedShape(scatter);
  const int64_t rows = shape[scatter->axis];
  const int64_t columns = elementCount(shape) / rows;
  ScatterSchedule schedule{.part = Dims(shape.size(), 1), .threads = kGpuThreadsInBlock};
  schedule.part[scatter->axis] = ceilDiv(rows, ceilDiv(kGpuThreads, columns));
  return schedule;
}

std::string toString(const ScatterSchedule& schedule) {
  return fmt::format("scatter parts [{}]{} threads {}", fmt::join(schedule.part, ", "),
                     schedule.laneAxis ? fmt::format(" lanes i{}", *schedule.laneAxis) : "",
                     schedule.threads);
}

} // namespace nnc
