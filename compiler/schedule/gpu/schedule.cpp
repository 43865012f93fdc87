#include "schedule/gpu/schedule.h"

#include "schedule/gpu/schedule_product.h"
#include "schedule/gpu/schedule_reduction.h"
#include "schedule/stage.h"

#include <fmt/core.h>

#include <algorithm>

namespace nnc::gpu {
namespace {

Axes batchFirst(Axes axes, const Shape& shape) {
  if (isBatched(shape)) {
    std::erase(axes, 0);
    axes.insert(axes.begin(), 0);
  }
  return axes;
}

} // namespace

Schedule scheduleStage(Value root, const Gpu& gpu) {
  Schedule schedule;
  Axes results;
  if (const std::optional<ProductSchedule> product = scheduleProduct(root, gpu)) {
    results = batchFirst(joined(joined(product->groups, product->rows.axes), product->columns.axes),
                         root->shape);
    schedule.main = *product;
  } else {
    results = batchFirst(root->layout.orderFor(root->rank()), root->shape);
    schedule.main = scheduleReduction(root, results, gpu);
  }
  if (schedule.parts() > 1)
    schedule.finish = scheduleFinish(root, results, schedule.parts(), gpu);
  return schedule;
}

std::string toString(const ProductSchedule& schedule) {
  return fmt::format(
      "product {}x{}x{}x{}, tile {}x{}x{}, warps {}x{}x{}, stages {}, parts {}, along {}{}",
      schedule.size.groups, schedule.size.rows, schedule.size.columns, schedule.size.terms,
      schedule.rows.tile(), schedule.columns.tile(), schedule.termsPerStage(), schedule.rows.warps,
      schedule.columns.warps, schedule.termWarps, schedule.stages, schedule.parts,
      schedule.rows.isTermMajor ? "terms" : "rows",
      schedule.columns.isTermMajor ? " and terms" : " and columns");
}

std::string toString(const ReductionSchedule& schedule) {
  return fmt::format("results {}x{}, terms {}x{}x{}{}, parts {}", schedule.resultThreads,
                     schedule.resultsPerThread, schedule.runsPerIteration, schedule.termThreads,
                     schedule.termsPerRun, schedule.threadsFollowTerms ? " innermost" : "",
                     schedule.parts);
}

} // namespace nnc::gpu
