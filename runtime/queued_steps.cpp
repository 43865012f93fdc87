// The trainer's steps that do not wait for a GPU.

#include "runtime/error.h"
#include "runtime/optimizer.h"
#include "runtime/trainer.h"

namespace nnc::runtime {

void Trainer::queueStep(const nnc_any_batch& batch) {
  if (!queue_) {
    lossSum_ += static_cast<double>(batch.count) * step(batch);
    return;
  }
  checkCount(batch);
  checkBatch(batch);
  queueOnGpu(batch, std::nullopt);
}

void Trainer::queueStepOnDevice(const nnc_any_batch& batch, gpu::Handle stream) {
  executor_.gpu(); // Refuses a model for the CPU.
  checkCount(batch);
  requireBuffers(batch.inputs, model_.input_count, "input");
  requireBuffers(batch.labels, training_.label_count, "label");
  queueOnGpu(batch, stream);
}

void Trainer::queueOnGpu(const nnc_any_batch& batch, std::optional<gpu::Handle> stream) {
  requireParameters();
  if (queue_->isFull())
    finishOldestStep();
  gpu::StepQueue::Settings settings{ratesFor(optimizer_, state_.steps + 1, 0), dropoutArgument(0)};
  settings.rates[NNC_RATE_GRADIENT_SCALE] = static_cast<float>(optimizer_.clip);
  queue_->push({state_.parameters, gradients_, state_.moments, update()}, settings, batch, stream);
  finishBatch();
  ++state_.steps;
}

float Trainer::finishOldestStep() {
  const gpu::StepQueue::Report report = queue_->pop();
  if (report.wasRejected) {
    --state_.batches;
    --state_.steps;
    hasGradients_ = false;
    checkResult(report.hasBadIndex ? NNC_ERROR_INDEX : NNC_OK);
    requireFiniteLoss(report.loss);
    raise(NNC_ERROR_NOT_FINITE,
          "a running statistic or the norm of the gradients became NaN or infinite");
  }
  lossSum_ += static_cast<double>(report.samples) * report.loss;
  return report.loss;
}

void Trainer::finishSteps() {
  std::exception_ptr firstFailure;
  while (queue_ && !queue_->isEmpty()) {
    try {
      finishOldestStep();
    } catch (const Error&) {
      firstFailure = firstFailure ? firstFailure : std::current_exception();
    }
  }
  if (firstFailure)
    std::rethrow_exception(firstFailure);
}

float Trainer::stepOnGpu(const nnc_any_batch& batch) {
  finishSteps();
  const double ofQueuedSteps = lossSum_;
  queueStep(batch);
  const float loss = finishOldestStep();
  lossSum_ = ofQueuedSteps;
  return loss;
}

} // namespace nnc::runtime
