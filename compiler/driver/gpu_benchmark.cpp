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
  explicit TensorsOnGpu(const Benchmark& benchmark)
      : count(benchmark.samples.batch().count), sizes(benchmark.samples.batch().sizes),
        device_(benchmark.model.device), stream_(device_.createStream()) {
    const nnc_model& model = benchmark.model;
    for (const runtime::Buffer& tensor : benchmark.samples.tensors()) {
      void* copy = memory_.emplace_back(device_.allocate(tensor.bytes())).get();
      device_.copyNow(copy, tensor.data(), tensor.bytes());
      if (inputs.size() < model.input_count)
        inputs.push_back(copy);
      else
        (outputs.size() < model.output_count ? outputs : labels).push_back(copy);
    }
  }

  Handle stream() const { return stream_.get(); }
  void wait() const { device_.call(&Driver::waitForStream, stream()); }

  size_t count;
  const size_t* sizes;
  std::vector<void*> inputs;
  std::vector<void*> outputs;
  std::vector<void*> labels;

private:
  Device device_;
  Owned stream_;
  std::vector<Owned> memory_;
};

} // namespace

Timings timeInferenceOnGpu(const Benchmark& benchmark, Session& session,
                           const void* packedWeights) {
  const TensorsOnGpu tensors(benchmark);
  const auto run = [&] {
    for (int i = 0; i < kCallsInRun; ++i)
      session.inferOnDeviceAny(tensors.count, tensors.sizes, tensors.inputs.data(),
                               tensors.outputs.data(), tensors.stream());
    tensors.wait();
  };
  Timings timings{timeRuns(run, kMeasuringTime)};
  if (benchmark.profiledCalls > 0) {
    std::vector<runtime::Argument> arguments{packedWeights};
    runtime::appendOnDevice(arguments, tensors.inputs);
    runtime::appendOnDevice(arguments, tensors.outputs);
    arguments.emplace_back(tensors.sizes);
    timings.calls = timeKernels(benchmark.model, benchmark.model.infer, arguments);
  }
  return timings;
}

Timings timeTrainingOnGpu(const Benchmark& benchmark, Trainer& trainer) {
  const TensorsOnGpu tensors(benchmark);
  const nnc_any_batch batch{tensors.count, tensors.sizes, tensors.inputs.data(),
                            tensors.labels.data()};
  const auto run = [&] {
    for (int i = 0; i < kCallsInRun; ++i)
      trainer.queueStepOnDeviceAny(batch, tensors.stream());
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
    arguments.emplace_back(tensors.sizes);
    timings.calls = timeKernels(model, model.training->gradients, arguments);
  }
  return timings;
}

} // namespace nnc
