#include "driver/benchmark.h"

#include "driver/timing_pool.h"
#include "runtime/buffer.h"
#include "runtime/random.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <chrono>
#include <span>

namespace nnc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kWarmUpTime = std::chrono::milliseconds(100);
constexpr auto kMeasuringTime = std::chrono::milliseconds(500);
constexpr size_t kMinRuns = 5;
constexpr size_t kMaxRuns = 100'000;
/// So small that a thousand steps on one batch leave the weights finite.
constexpr double kLearningRate = 1e-5;

/// Seeded random values for a model's inputs and labels, and room for its outputs.
class Samples {
public:
  Samples(const nnc_model& model, size_t count) : count_(count) {
    for (const nnc_tensor& input : std::span(model.inputs, model.input_count))
      inputs_.push_back(fill<float>(input, [&] { return random_.uniform(-1, 1); }));
    for (const nnc_tensor& output : std::span(model.outputs, model.output_count))
      outputs_.push_back(fill<float>(output, [] { return 0; }));
    if (model.training != nullptr)
      for (const nnc_label& label : std::span(model.training->labels, model.training->label_count))
        labels_.push_back(drawLabel(label, model.outputs[label.output]));
  }

  nnc_batch batch() const { return {count_, inputs_.data(), labels_.data()}; }
  float* const* outputs() const { return outputs_.data(); }

private:
  const void* drawLabel(const nnc_label& label, const nnc_tensor& output) {
    if (label.kind == NNC_LABEL_CLASS)
      return fill<int32_t>(label.tensor, [&] { return random_.below(output.shape[0]); });
    return fill<float>(label.tensor, [&] { return random_.below(2); });
  }

  template <typename Element, typename Draw>
  Element* fill(const nnc_tensor& tensor, Draw draw) {
    const size_t size = tensor.size * count_;
    auto* elements = static_cast<Element*>(buffers_.emplace_back(size * sizeof(Element)).data());
    std::generate_n(elements, size, [&] { return static_cast<Element>(draw()); });
    return elements;
  }

  size_t count_;
  runtime::Random random_{0};
  std::vector<runtime::Buffer> buffers_;
  std::vector<const float*> inputs_;
  std::vector<const void*> labels_;
  std::vector<float*> outputs_;
};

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
  const Samples samples(benchmark.model, benchmark.samples);
  const nnc_batch batch = samples.batch();
  return stopwatch.time([&] { session.infer(batch.count, batch.inputs, samples.outputs()); });
}

Timings timeTraining(const Benchmark& benchmark, const std::optional<std::string>& weights) {
  nnc_optimizer sgd = nnc_optimizer_defaults(NNC_SGD);
  sgd.learning_rate = kLearningRate;
  sgd.momentum = 0.9;
  Stopwatch stopwatch(benchmark);
  Trainer trainer(benchmark.model, sgd, /*seed=*/0, stopwatch.pool());
  if (weights)
    trainer.load(*weights);
  const Samples samples(benchmark.model, benchmark.samples);
  const nnc_batch batch = samples.batch();
  trainer.measure(batch);
  return stopwatch.time([&] { trainer.step(batch); });
}

} // namespace nnc
