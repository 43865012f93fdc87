#include "runtime/gpu/step_queue.h"

#include "runtime/tensors.h"

#include <cstring>

namespace nnc::runtime::gpu {

StepQueue::StepQueue(const nnc_model& model, Caller& caller)
    : model_(model), caller_(caller), device_(caller.module().device()),
      copyStream_(device_.createStream()), batchIsReady_(device_.createEvent()),
      savedStatistics_(device_.allocate(model.training->statistics_size * sizeof(float))),
      loss_(device_.allocate(sizeof(float))), sumOfSquares_(device_.allocate(sizeof(float))),
      rates_(device_.allocate(sizeof(Settings::rates))) {
  const nnc_training& training = *model.training;
  size_t bytes = sizeof(Settings);
  // A tensor that the samples share takes less than this.
  const auto place = [&](const nnc_tensor& tensor) {
    bytes += -bytes % kArgumentAlignment;
    offsets_.push_back(bytes);
    bytes += training.batch * sampleBytes(tensor);
  };
  for (const nnc_tensor& input : inputsOf(model))
    place(input);
  for (const nnc_label& label : std::span(training.labels, training.label_count))
    place(label.tensor);
  for (Slot& slot : slots_)
    slot = {device_.allocatePinned(bytes), device_.allocate(bytes),
            device_.allocatePinned(sizeof(Outcome)), device_.createEvent(), device_.createEvent()};

  // Without clipping nothing computes it.
  const float zero = 0;
  device_.copyNow(sumOfSquares_.get(), &zero, sizeof zero);
}

void StepQueue::copyIn(Slot& slot, const Settings& settings, const Run& run,
                       const nnc_any_batch& batch, std::optional<Handle> stream) {
  const auto tensor = [&](size_t i) -> const void* {
    return i < model_.input_count ? batch.inputs[i] : batch.labels[i - model_.input_count];
  };
  const auto copy = [&](size_t offset, const void* source, size_t bytes) {
    device_.call(&Driver::copy, advanced(slot.onDevice.get(), offset), source, bytes,
                 copyStream_.get());
  };
  std::memcpy(slot.pinned.get(), &settings, sizeof settings);
  size_t pinnedBytes = sizeof settings;
  if (stream) {
    device_.call(&Driver::recordEvent, batchIsReady_.get(), *stream);
    device_.call(&Driver::holdStreamUntil, copyStream_.get(), batchIsReady_.get(), 0U);
  }
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const size_t bytes = run.bytesOf(run.program.argument_count - offsets_.size() + i);
    if (stream) {
      copy(offsets_[i], tensor(i), bytes);
    } else {
      std::memcpy(advanced(slot.pinned.get(), offsets_[i]), tensor(i), bytes);
      pinnedBytes = offsets_[i] + bytes;
    }
  }
  copy(0, slot.pinned.get(), pinnedBytes);
  device_.call(&Driver::recordEvent, slot.copied.get(), copyStream_.get());
  if (stream) // The caller may overwrite the batch next.
    device_.call(&Driver::holdStreamUntil, *stream, slot.copied.get(), 0U);
}

std::vector<Call> StepQueue::callsOfStep(const State& state, const Slot& slot, const Run& run,
                                         bool clips) const {
  const nnc_gpu& gpu = *model_.gpu;
  const nnc_training& training = *model_.training;
  const auto inSlot = [&](size_t offset) { return advanced(slot.onDevice.get(), offset); };
  void* parameters = state.parameters.onDevice(device_, true);
  void* gradients = state.gradients.onDevice(device_, true);

  std::vector<Call> calls;
  calls.push_back({&gpu.save_statistics, {parameters, savedStatistics_.get()}});
  calls.push_back(
      {&training.gradients,
       {parameters, gradients, loss_.get(), inSlot(offsetof(Settings, dropout)), nullptr},
       run.sizesForKernels()});
  for (const size_t offset : offsets_)
    calls.back().arguments.push_back(inSlot(offset));
  if (training.gradients.gpu->checks_indices != 0)
    calls.back().arguments.push_back(advanced(slot.outcome.get(), offsetof(Outcome, fault)));
  if (clips)
    calls.push_back({&training.gradient_norm, {gradients, sumOfSquares_.get()}});
  calls.push_back({&gpu.guard,
                   {parameters, savedStatistics_.get(), loss_.get(), sumOfSquares_.get(),
                    inSlot(offsetof(Settings, rates)), rates_.get(), slot.outcome.get()}});
  calls.push_back({&state.update, {parameters, gradients, rates_.get()}});
  for (Mirror& moment : state.moments)
    calls.back().arguments.push_back(moment.onDevice(device_, true));
  return calls;
}

void StepQueue::push(const State& state, const Settings& settings, const nnc_any_batch& batch,
                     std::optional<Handle> stream) {
  Slot& slot = slots_[queued_ % kSlots];
  slot.samples = batch.count;
  const Run run{model_, *model_.training->gradients.gpu, batch.count, batch.sizes};
  copyIn(slot, settings, run, batch, stream);
  const std::vector<Call> calls =
      callsOfStep(state, slot, run, settings.rates[NNC_RATE_GRADIENT_SCALE] > 0);
  Handle steps = caller_.ownStream();
  device_.call(&Driver::holdStreamUntil, steps, slot.copied.get(), 0U);
  caller_.module().run(calls, steps);
  device_.call(&Driver::recordEvent, slot.done.get(), steps);
  ++queued_;
}

StepQueue::Report StepQueue::pop() {
  const Slot& slot = slots_[finished_++ % kSlots];
  device_.call(&Driver::waitForEvent, slot.done.get());
  const auto& outcome = *static_cast<const Outcome*>(slot.outcome.get());
  const bool checksIndices = model_.training->gradients.gpu->checks_indices != 0;
  return {outcome.loss, outcome.skip != 0, checksIndices && outcome.fault != 0, slot.samples};
}

} // namespace nnc::runtime::gpu
