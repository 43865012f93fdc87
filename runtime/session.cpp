#include "runtime/session.h"

#include "runtime/error.h"
#include "runtime/gpu/caller.h"

#include <cstring>

namespace nnc::runtime {

Session::Session(const nnc_model& model, const void* packed, const nnc_pool* pool)
    : model_(model), executor_(model, pool), weights_(packed != nullptr ? packed : model.weights) {
  if (weights_.pointer == nullptr)
    raise(NNC_ERROR_ARGUMENT, model.name,
          " has no embedded weights; load some with nnc_weights_load");
  if (model.gpu != nullptr)
    moveWeightsToGpu();
  executor_.reserve(model.infer, 1 + model.input_count + model.output_count);
}

void Session::moveWeightsToGpu() {
  if (std::memcmp(weights_.pointer, &model_.gpu->fingerprint, sizeof model_.gpu->fingerprint) != 0)
    checkResult(NNC_ERROR_WEIGHTS);
  const gpu::Device& device = executor_.gpu().module().device();
  weightsOnGpu_ = device.allocate(model_.packed_bytes);
  device.copyNow(weightsOnGpu_.get(), weights_.pointer, model_.packed_bytes);
  weights_ = Argument::onDevice(weightsOnGpu_.get());
}

void Session::infer(size_t count, const float* const* inputs, float* const* outputs) {
  runtime::infer(executor_, model_, weights_, count, inputs, outputs);
}

void Session::inferOnDevice(size_t count, const float* const* inputs, float* const* outputs,
                            gpu::Handle stream) {
  gpu::Caller& caller = executor_.gpu();
  if (count == 0)
    return;
  requireBuffers(inputs, model_.input_count, "input");
  requireBuffers(outputs, model_.output_count, "output");
  std::vector<Argument> arguments{weights_};
  appendOnDevice(arguments, std::span(inputs, model_.input_count));
  appendOnDevice(arguments, std::span(outputs, model_.output_count));
  caller.queue(model_.infer, arguments, count, stream);
}

} // namespace nnc::runtime
