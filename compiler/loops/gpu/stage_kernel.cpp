#include "loops/gpu/stage_kernel.h"

namespace nnc::loops::gpu {
namespace {

/// If there are parts, they are in the first buffer.
constexpr size_t kPartsBuffer = 0;

} // namespace

StageKernel::StageKernel(Value root, const Schedule& schedule, bool finishes,
                         const std::vector<Placement>& placements)
    : root_(root), anchor_(anchorOf(root)), schedule_(schedule), finishes_(finishes),
      placements_(placements), builder_(kernel_, kernel_.body), buffers_(kernel_, placements),
      evaluator_(builder_, buffers_, root) {
  kernel_.space.addSizes(root->graph->sizes);
  if (schedule.finish)
    kernel_.buffers.push_back({.dtype = anchor_->dtype, .alignment = kGpuAlignment});
}

int64_t StageKernel::alignmentOf(Value buffer) const {
  return loops::alignmentOf(placements_[buffer->id]);
}

Point StageKernel::launchBlocks(const Dims& counts) {
  kernel_.blockCount = elementCount(counts);
  kernel_.block = kernel_.space.freeVariable({0, elementCount(counts) - 1});
  return kernel_.space.unflatten(kernel_.block, counts);
}

Point StageKernel::launchThreads(const Dims& counts) {
  kernel_.threads = elementCount(counts);
  kernel_.thread = kernel_.space.freeVariable({0, kernel_.threads - 1});
  return kernel_.space.unflatten(kernel_.thread, counts);
}

size_t StageKernel::addSharedBuffer(DType dtype, int64_t bytes) {
  kernel_.buffers.push_back({dtype, roundUp(bytes, kGpuAlignment), kGpuAlignment});
  return kernel_.buffers.size() - 1;
}

Access StageKernel::partOf(const Index& part, const Point& result) {
  const Walk results(builder_, schedule_.finish->results, root_->shape);
  return {kPartsBuffer, part * results.planned() + results.positionOf(result)};
}

void StageKernel::deliver(const std::vector<Run>& runs, const Index& part) {
  // All loads come before all stores, so that they are in flight together and can be merged.
  std::vector<Register> values;
  for (const Run& run : runs) {
    for (size_t i = 0; i < run.points.size(); ++i) {
      if (anchor_ && finishes_)
        evaluator_.define(anchor_, evaluator_.pointsOf(anchor_, {run.points[i]}).at(0),
                          run.sums[i]);
      values.push_back(finishes_ ? evaluator_.valueAt(root_, run.points[i]) : run.sums[i]);
    }
  }
  auto value = values.begin();
  for (const Run& run : runs) {
    builder_.ifAll(run.guards, [&] {
      for (size_t i = 0; i < run.points.size(); ++i)
        builder_.store(finishes_ ? buffers_.access(root_, run.points[i])
                                 : partOf(part, run.points[i]),
                       value[static_cast<ptrdiff_t>(i)]);
    });
    value += std::ssize(run.points);
  }
}

LoweredKernel StageKernel::take(std::string description) {
  LoweredKernel lowered{.buffers = buffers_.passed()};
  for (const Value node : lowered.buffers)
    kernel_.buffers[buffers_.bufferOf(node)].alignment = alignmentOf(node);
  if (schedule_.finish) {
    lowered.buffers.insert(lowered.buffers.begin(), Value());
    lowered.partsBytes =
        schedule_.parts() * elementCount(plannedShape(root_)) * bytesOf(anchor_->dtype);
  }
  kernel_.description = std::move(description);
  lowered.kernel = std::make_shared<const Kernel>(std::move(kernel_));
  return lowered;
}

std::vector<Register> iterate(StageKernel& kernel, const Index& count, std::vector<Register> values,
                              const Step& step) {
  if (count == 1)
    return step(0, values);
  KernelBuilder& builder = kernel.builder();
  for (Register& value : values)
    value = builder.accumulator(value);
  builder.loop(count, [&](const Index& number) {
    kernel.evaluator().scoped([&] {
      const std::vector<Register> next = step(number, values);
      for (size_t i = 0; i < values.size(); ++i)
        builder.update(values[i], Opcode::Copy, {next[i]});
    });
  });
  return values;
}

} // namespace nnc::loops::gpu
