#include "runtime/session.h"

#include "runtime/error.h"
#include "runtime/gpu/caller.h"

#include <algorithm>
#include <cstring>

namespace nnc::runtime {

Session::Session(const nnc_model& model, const void* packed, const nnc_pool* pool)
    : model_(model), executor_(model, pool), weights_(packed != nullptr ? packed : model.weights) {
  if (weights_.pointer == nullptr)
    raise(NNC_ERROR_ARGUMENT, model.name,
          " has no embedded weights; load some with nnc_weights_load");
  if (model.gpu != nullptr)
    moveWeightsToGpu();
  constexpr size_t kMostOtherArguments = 3;
  executor_.reserve(model.infer, kMostOtherArguments + model.input_count + model.output_count);
  holdStreams(1);
}

void Session::holdStreams(size_t count) {
  if (model_.state_bytes == 0 || count <= streams_)
    return;
  if (count > SIZE_MAX / model_.state_bytes)
    throw std::bad_alloc();
  Buffer larger(count * model_.state_bytes);
  std::copy_n(static_cast<char*>(state_.data()), state_.bytes(), static_cast<char*>(larger.data()));
  state_ = std::move(larger);
  streams_ = count;
}

void Session::reset() {
  std::fill_n(static_cast<char*>(state_.data()), state_.bytes(), 0);
}

void Session::resetStream(size_t stream) {
  if (stream < streams_)
    std::fill_n(static_cast<char*>(state_.data()) + stream * model_.state_bytes, model_.state_bytes,
                0);
}

void Session::moveWeightsToGpu() {
  if (std::memcmp(weights_.pointer, &model_.gpu->fingerprint, sizeof model_.gpu->fingerprint) != 0)
    checkResult(NNC_ERROR_WEIGHTS);
  const gpu::Device& device = executor_.gpu().module().device();
  weightsOnGpu_ = device.allocate(model_.packed_bytes);
  device.copyNow(weightsOnGpu_.get(), weights_.pointer, model_.packed_bytes);
  weights_ = Argument::onDevice(weightsOnGpu_.get());
}

void Session::infer(const Inference& call) {
  holdStreams(call.count);
  runtime::infer(executor_, model_, weights_, call, state_.data());
}

void Session::inferOnDevice(const Inference& call, gpu::Handle stream) {
  gpu::Caller& caller = executor_.gpu();
  checkInference(model_, call);
  if (call.count == 0)
    return;
  std::vector<Argument> arguments{weights_};
  appendOnDevice(arguments, std::span(call.inputs, model_.input_count));
  appendOnDevice(arguments, std::span(call.outputs, model_.output_count));
  arguments.emplace_back(call.sizes);
  caller.queue(model_.infer, arguments, call.count, stream);
}

} // namespace nnc::runtime
