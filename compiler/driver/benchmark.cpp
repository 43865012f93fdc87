#include "driver/benchmark.h"

#include "driver/gpu_benchmark.h"
#include "driver/timing_pool.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <chrono>

namespace nnc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kWarmUpTime = std::chrono::milliseconds(100);
constexpr auto kMeasuringTime = std::chrono::milliseconds(500);
constexpr size_t kMinRuns = 5;
constexpr size_t kMaxRuns = 100'000;
/// So small that a thousand steps on one batch leave the weights finite.
constexpr double kLearningRate = 1e-5;

class Stopwatch {
public:
  explicit Stopwatch(const Benchmark& benchmark)
      : benchmark_(benchmark), timingPool_(benchmark.pool, benchmark.simulatedThreads) {}

  /// What the work must run on.
  const nnc_pool* pool() const {
    return benchmark_.profiledCalls > 0 || benchmark_.simulatedThreads > 0 ? timingPool_.get()
                                                                           : &benchmark_.pool;
  }

  Timings time(llvm::function_ref<void()> work) {
    repeat(work, kWarmUpTime, 1);
    return repeat(work, kMeasuringTime, kMinRuns);
  }

private:
  Timings repeat(llvm::function_ref<void()> work, Clock::duration duration, size_t minRuns) {
    Timings timings;
    timings.calls.resize(benchmark_.profiledCalls);
    const Clock::time_point end = Clock::now() + duration;
    do {
      timingPool_.start();
      work();
      timings.runs.push_back(timingPool_.elapsed());
      const std::vector<double>& times = timingPool_.callTimes();
      for (size_t call = 0; call < timings.calls.size(); ++call)
        timings.calls[call].push_back(times.at(call));
    } while (timings.runs.size() < minRuns ||
             (timings.runs.size() < kMaxRuns && Clock::now() < end));
    return timings;
  }

  const Benchmark& benchmark_;
  TimingPool timingPool_;
};

} // namespace

Timings timeInference(const Benchmark& benchmark, const void* packedWeights) {
  Stopwatch stopwatch(benchmark);
  Session session(benchmark.model, packedWeights, stopwatch.pool());
  const nnc_any_batch batch = benchmark.samples.batch();
  if (benchmark.model.gpu != nullptr)
    return timeInferenceOnGpu(benchmark, session, packedWeights);
  return stopwatch.time([&] {
    session.inferAny(batch.count, batch.sizes, batch.inputs, benchmark.samples.outputs());
  });
}

Timings timeTraining(const Benchmark& benchmark, const std::optional<std::string>& weights) {
  nnc_optimizer sgd = nnc_optimizer_defaults(NNC_SGD);
  sgd.learning_rate = kLearningRate;
  sgd.momentum = 0.9;
  Stopwatch stopwatch(benchmark);
  Trainer trainer(benchmark.model, sgd, /*seed=*/0, stopwatch.pool());
  if (weights)
    trainer.load(*weights);
  const nnc_any_batch batch = benchmark.samples.batch();
  trainer.measureAny(batch);
  if (benchmark.model.gpu != nullptr)
    return timeTrainingOnGpu(benchmark, trainer);
  return stopwatch.time([&] { trainer.stepAny(batch); });
}

} // namespace nnc
