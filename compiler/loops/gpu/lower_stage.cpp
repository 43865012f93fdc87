#include "loops/gpu/lower_stage.h"

#include "loops/gpu/lower_product.h"
#include "loops/gpu/lower_reduction.h"
#include "support/error.h"

namespace nnc::loops::gpu {

std::vector<LoweredKernel> lowerStage(Value root, const std::vector<Placement>& placements,
                                      const Gpu& gpu) {
  if (!root->layout.halo.empty() || !scratchStagesOf(root).empty())
    fail("halos and scratch stages are for CPUs, so leave the passes that make them out");
  if (root->op == Op::Concat)
    return {};
  const Schedule schedule = nnc::gpu::scheduleStage(root, gpu);
  std::vector<LoweredKernel> kernels;

  StageKernel main(root, schedule, !schedule.finish, placements);
  if (const auto* product = std::get_if<ProductSchedule>(&schedule.main))
    lowerProduct(main, *product, gpu);
  else
    lowerReduction(main, std::get<ReductionSchedule>(schedule.main));
  kernels.push_back(
      main.take(std::visit([](const auto& chosen) { return toString(chosen); }, schedule.main)));

  if (schedule.finish) {
    StageKernel finish(root, schedule, true, placements);
    lowerFinish(finish, *schedule.finish, schedule.parts());
    kernels.push_back(finish.take("finish " + toString(*schedule.finish)));
  }
  return kernels;
}

} // namespace nnc::loops::gpu
