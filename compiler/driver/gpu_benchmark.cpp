#include "driver/gpu_benchmark.h"

#include "runtime/gpu/caller.h"
#include "runtime/initialize.h"

#include <chrono>

namespace nnc {
namespace {

using namespace runtime::gpu;
using Clock = std::chrono::steady_clock;

/// Enough that waiting for the last adds little.
constexpr int kCallsInRun = 50;
constexpr auto kMeasuringTime = std::chrono::milliseconds(300);
constexpr size_t kFewestRuns = 3;

/// `run` makes kCallsInRun calls, and waits for them. Returns the microseconds of a call.
std::vector<double> timeRuns(const std::function<void()>& run, Clock::duration duration) {
  run();
  std::vector<double> times;
  const Clock::time_point end = Clock::now() + duration;
  while (times.size() < kFewestRuns || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    run();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count() /
                    kCallsInRun);
  }
  return times;
}

std::vector<std::vector<double>> timeKernels(const nnc_model& model, const nnc_function& function,
                                             std::span<const runtime::Argument> arguments) {
  Caller caller(model);
  Module& module = caller.module();
  Handle stream = caller.ownStream();
  const Call call = caller.prepare(function, arguments, 0, function.gpu->batch, stream);
  std::vector<std::vector<double>> times;
  for (const Launch& launch : module.launchesOf(call)) {
    const Owned graph = instantiateGraph(module.device(), std::vector(kCallsInRun, launch));
    const auto run = [&] {
      module.device().call(&Driver::launchGraph, graph.get(), stream);
      module.device().call(&Driver::waitForStream, stream);
    };
    times.push_back(timeRuns(run, {}));
  }
  return times;
}

/// Copies of a batch's tensors in a GPU's memory.
class TensorsOnGpu {
public:
  TensorsOnGpu(const Benchmark& benchmark, const RandomSamples& samples)
      : device_(benchmark.model.device), stream_(device_.createStream()),
        samples_(benchmark.samples) {
    const nnc_model& model = benchmark.model;
    const nnc_batch batch = samples.batch();
    for (size_t i = 0; i < model.input_count; ++i)
      inputs.push_back(copyOf(model.inputs[i], batch.inputs[i]));
    for (size_t i = 0; i < model.output_count; ++i)
      outputs.push_back(copyOf(model.outputs[i], samples.outputs()[i]));
    for (size_t i = 0; model.training != nullptr && i < model.training->label_count; ++i)
      labels.push_back(copyOf(model.training->labels[i].tensor, batch.labels[i]));
  }

  Handle stream() const { return stream_.get(); }
  void wait() const { device_.call(&Driver::waitForStream, stream()); }

  std::vector<float*> inputs;
  std::vector<float*> outputs;
  std::vector<void*> labels;

private:
  float* copyOf(const nnc_tensor& tensor, const void* values) {
    const size_t bytes = samples_ * tensor.size * sizeof(float);
    void* copy = memory_.emplace_back(device_.allocate(bytes)).get();
    device_.copyNow(copy, values, bytes);
    return static_cast<float*>(copy);
  }

  Device device_;
  Owned stream_;
  size_t samples_;
  std::vector<Owned> memory_;
};

} // namespace

Timings timeInferenceOnGpu(const Benchmark& benchmark, Session& session,
                           const RandomSamples& samples, const void* packedWeights) {
  const TensorsOnGpu tensors(benchmark, samples);
  const auto run = [&] {
    for (int i = 0; i < kCallsInRun; ++i)
      session.inferOnDevice(benchmark.samples, tensors.inputs.data(), tensors.outputs.data(),
                            tensors.stream());
    tensors.wait();
  };
  Timings timings{timeRuns(run, kMeasuringTime)};
  if (benchmark.profiledCalls > 0) {
    std::vector<runtime::Argument> arguments{packedWeights};
    runtime::appendOnDevice(arguments, tensors.inputs);
    runtime::appendOnDevice(arguments, tensors.outputs);
    timings.calls = timeKernels(benchmark.model, benchmark.model.infer, arguments);
  }
  return timings;
}

Timings timeTrainingOnGpu(const Benchmark& benchmark, Trainer& trainer,
                          const RandomSamples& samples) {
  const TensorsOnGpu tensors(benchmark, samples);
  const nnc_batch batch{benchmark.samples, tensors.inputs.data(), tensors.labels.data()};
  const auto run = [&] {
    for (int i = 0; i < kCallsInRun; ++i)
      trainer.queueStepOnDevice(batch, tensors.stream());
    trainer.finishSteps();
  };
  Timings timings{timeRuns(run, kMeasuringTime)};
  if (benchmark.profiledCalls > 0) {
    const nnc_model& model = benchmark.model;
    const runtime::Buffer parameters = runtime::randomParameters(model, /*seed=*/0);
    const float loss = 0;
    const int32_t dropout[2] = {};
    std::vector<runtime::Argument> arguments{parameters.data(), parameters.data(), &loss, dropout,
                                             static_cast<void*>(nullptr)};
    runtime::appendOnDevice(arguments, tensors.inputs);
    runtime::appendOnDevice(arguments, tensors.labels);
    timings.calls = timeKernels(model, model.training->gradients, arguments);
  }
  return timings;
}

} // namespace nnc
