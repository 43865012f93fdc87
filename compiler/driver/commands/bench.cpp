#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/report.h"
#include "driver/weights.h"
#include "runtime/executor.h"
#include "runtime/initialize.h"
#include "runtime/random.h"

#include <llvm/Support/JSON.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>

namespace nnc {
namespace {

constexpr Option kProfile{"--profile", "", "time each fused kernel"};

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr auto kWarmUpTime = std::chrono::milliseconds(100);
constexpr auto kMeasuringTime = std::chrono::milliseconds(500);
constexpr size_t kMinRuns = 5;
constexpr size_t kMaxRuns = 100'000;
/// So small that a thousand steps on one batch leave the weights finite.
constexpr double kLearningRate = 1e-5;

double microsecondsOf(llvm::function_ref<void()> work) {
  const Clock::time_point start = Clock::now();
  work();
  return Microseconds(Clock::now() - start).count();
}

double medianOf(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Wraps a pool, and times each `parallel_for`.
class TimingPool {
public:
  explicit TimingPool(const nnc_pool& inner) : inner_(inner) {}
  TimingPool(const TimingPool&) = delete;
  TimingPool& operator=(const TimingPool&) = delete;

  const nnc_pool* get() const { return &outer_; }
  /// In microseconds, since the last time.
  std::vector<double> takeTimes() { return std::exchange(times_, {}); }

private:
  static void parallelFor(void* context, size_t tasks, nnc_task_fn task, void* argument) {
    auto& self = *static_cast<TimingPool*>(context);
    self.times_.push_back(microsecondsOf(
        [&] { self.inner_.parallel_for(self.inner_.context, tasks, task, argument); }));
  }

  nnc_pool inner_;
  nnc_pool outer_{inner_.threads, this, parallelFor};
  std::vector<double> times_;
};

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

/// In microseconds.
struct Timings {
  /// One for each run.
  std::vector<double> runs;
  /// When profiling: for each call of the program, one for each run.
  std::vector<std::vector<double>> calls;
};

class Benchmark {
public:
  Benchmark(const Arguments& arguments, const nnc_model& model, size_t count, size_t calls)
      : arguments_(arguments), model_(model), samples_(model, count), calls_(calls),
        threads_(threadCount(arguments)), timingPool_(*threads_.get()) {}

  int threads() const { return threads_.get()->threads; }

  Timings timeInference(bool hasWeights) {
    const runtime::Buffer packed =
        runtime::pack(model_,
                      (hasWeights ? loadParameters(arguments_, model_).block
                                  : runtime::randomParameters(model_, /*seed=*/0))
                          .floats(),
                      threads_.get());
    Session session(model_, packed.data(), pool());
    const nnc_batch batch = samples_.batch();
    return time([&] { session.infer(batch.count, batch.inputs, samples_.outputs()); });
  }

  Timings timeTraining() {
    nnc_optimizer sgd = nnc_optimizer_defaults(NNC_SGD);
    sgd.learning_rate = kLearningRate;
    sgd.momentum = 0.9;
    Trainer trainer(model_, sgd, /*seed=*/0, pool());
    if (const auto path = arguments_.text(kWeights))
      trainer.load(*path);
    const nnc_batch batch = samples_.batch();
    trainer.measure(batch);
    return time([&] { trainer.step(batch); });
  }

private:
  const nnc_pool* pool() const {
    return arguments_.has(kProfile) ? timingPool_.get() : threads_.get();
  }

  Timings time(llvm::function_ref<void()> work) {
    repeat(work, kWarmUpTime, 1);
    return repeat(work, kMeasuringTime, kMinRuns);
  }

  Timings repeat(llvm::function_ref<void()> work, Clock::duration duration, size_t minRuns) {
    Timings timings;
    timings.calls.resize(arguments_.has(kProfile) ? calls_ : 0);
    const Clock::time_point end = Clock::now() + duration;
    do {
      timings.runs.push_back(microsecondsOf(work));
      // The program comes first; a training step goes on to the optimizer.
      const std::vector<double> times = timingPool_.takeTimes();
      for (size_t call = 0; call < timings.calls.size(); ++call)
        timings.calls[call].push_back(times.at(call));
    } while (timings.runs.size() < minRuns ||
             (timings.runs.size() < kMaxRuns && Clock::now() < end));
    return timings;
  }

  const Arguments& arguments_;
  const nnc_model& model_;
  Samples samples_;
  size_t calls_;
  Pool threads_;
  TimingPool timingPool_;
};

struct Report {
  const loops::Program& program;
  bool trains;
  int threads;
  Timings timings;
  double median = medianOf(timings.runs);
  double fastest = std::ranges::min(timings.runs);
};

void printProfile(const Report& report) {
  Table table(
      {{"kernel", true}, {"us", true}, {"share", true}, {"GFLOP/s", true}, {"shape"}, {"layers"}});
  const auto share = [&](double time) {
    return fmt::format("{:.1f}%", 100 * time / report.median);
  };
  double rest = report.median;
  for (size_t i = 0; i < report.timings.calls.size(); ++i) {
    const loops::Call& call = report.program.calls[i];
    const double time = medianOf(report.timings.calls[i]);
    const double rate = static_cast<double>(call.flops) / time / 1000;
    table.add({std::to_string(i), fmt::format("{:.2f}", time), share(time),
               call.flops == 0 ? "" : fmt::format("{:.1f}", rate), toString(call.shape),
               describe(call.layers)});
    rest -= time;
  }
  if (report.trains)
    table.add({"", fmt::format("{:.2f}", rest), share(rest), "", "",
               "the optimizer, checks, and the timing itself"});
  table.print(std::cout);
}

void printAsText(const Report& report) {
  if (!report.timings.calls.empty())
    printProfile(report);
  std::cout << fmt::format(
      "{}, batch {}, threads {}: median {:.1f} us, fastest {:.1f} us, of {} runs\n",
      report.trains ? "training step" : "inference", report.program.batch, report.threads,
      report.median, report.fastest, report.timings.runs.size());
}

void printAsJson(const Report& report) {
  llvm::json::Object object{{"median_us", report.median},
                            {"min_us", report.fastest},
                            {"runs", report.timings.runs.size()},
                            {"batch", report.program.batch},
                            {"threads", report.threads}};
  llvm::json::Array kernels;
  for (size_t i = 0; i < report.timings.calls.size(); ++i) {
    llvm::json::Object kernel = toJson(report.program.calls[i], report.program.batch);
    kernel["median_us"] = medianOf(report.timings.calls[i]);
    kernels.push_back(std::move(kernel));
  }
  if (!kernels.empty())
    object["kernels"] = std::move(kernels);
  printJson(std::move(object));
}

void bench(const Arguments& arguments) {
  const Graph graph = loadModel(arguments);
  const CompileOptions options = compileOptions(arguments, graph.batch);
  if (arguments.has(kProfile) && options.machine.cpus.size() > 1)
    failUsage("--profile takes one --cpu, because each has kernels of its own");
  const ModelPlan plan = planModel(graph, options);
  const loops::Program& program = (options.train ? plan.training->gradients : *plan.infer).best();
  if (arguments.has(kBatchSize) && program.batch != options.batch)
    fail("--batch {} needs a batch axis in all of the model's inputs and outputs", options.batch);

  const JitModel jit = loadIntoJit(plan, options.machine, arguments.has(kProfile));
  Benchmark benchmark(arguments, *jit.descriptor(), static_cast<size_t>(program.batch),
                      program.calls.size());
  const Report report{program, options.train, benchmark.threads(),
                      options.train
                          ? benchmark.timeTraining()
                          : benchmark.timeInference(hasWeights(arguments, plan.signature))};
  if (arguments.has(kJson))
    printAsJson(report);
  else
    printAsText(report);
}

} // namespace

Command benchCommand() {
  return {"bench", "MODEL [options]", "time inference, or with --train a training step",
          withModelOptions({kBatchSize, kTrain, kProfile, kWeights, kThreads, kCpu, kJson}), bench};
}

} // namespace nnc
