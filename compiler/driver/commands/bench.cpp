#include "compile/signature.h"
#include "driver/benchmark.h"
#include "driver/commands/commands.h"
#include "driver/data_shapes.h"
#include "driver/int8_options.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/weights.h"
#include "runtime/executor.h"
#include "runtime/initialize.h"

#include <llvm/Support/JSON.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <cstring>
#include <iostream>

namespace nnc {
namespace {

constexpr Option kProfile{"--profile", "", "time each fused kernel"};
constexpr Option kInput{"--input", "FILE", "the batch to time, once for each input", true};
constexpr Option kSimulate{"--simulate", "", "estimate the time on --threads threads, using one"};

double medianOf(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The calls of a loop are timed together, because one step may take less time than the clock does.
std::vector<loops::Call> profiledCalls(const loops::Program& program) {
  std::vector<loops::Call> calls;
  for (const loops::Call& call : program.calls) {
    if (!call.repeat || calls.empty() || calls.back().repeat != call.repeat) {
      calls.push_back(call);
      continue;
    }
    loops::Call& loop = calls.back();
    loop.shape = call.shape;
    loop.flops = loop.flops + call.flops;
    for (const Origin& layer : call.layers)
      if (std::ranges::count(loop.layers, layer) == 0)
        loop.layers.push_back(layer);
  }
  return calls;
}

struct Report {
  const loops::Program& program;
  const std::vector<loops::Call>& calls;
  Sizes sizes;
  bool trains;
  int threads;
  bool isSimulated;
  int device;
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
    const loops::Call& call = report.calls[i];
    const double time = medianOf(report.timings.calls[i]);
    const double rate = static_cast<double>(call.flops.at(report.sizes)) / time / 1000;
    table.add({std::to_string(i), fmt::format("{:.2f}", time), share(time),
               call.flops == 0 ? "" : fmt::format("{:.1f}", rate), toString(call.shape),
               describe(call.layers) + (call.repeat ? ", all steps" : "")});
    rest -= time;
  }
  if (report.trains && !report.program.isForGpu) // A GPU's kernels overlap.
    table.add({"", fmt::format("{:.2f}", rest), share(rest), "", "",
               "the optimizer, checks, and the timing itself"});
  table.print(std::cout);
}

void printAsText(const Report& report) {
  if (!report.timings.calls.empty())
    printProfile(report);
  const std::string place =
      report.program.isForGpu
          ? fmt::format("cuda:{}", report.device)
          : fmt::format("threads {}{}", report.threads, report.isSimulated ? " (simulated)" : "");
  std::string sizes = fmt::format("batch {}", report.sizes.batch);
  for (const auto& [name, value] : report.sizes.others)
    sizes += fmt::format(", {} {}", printable(name), value);
  std::cout << fmt::format("{}, {}, {}: median {:.1f} us, fastest {:.1f} us, of {} runs\n",
                           report.trains ? "training step" : "inference", sizes, place,
                           report.median, report.fastest, report.timings.runs.size());
}

void printAsJson(const Report& report) {
  llvm::json::Object object{
      {"median_us", report.median},         {"min_us", report.fastest},
      {"runs", report.timings.runs.size()}, {"batch", report.sizes.batch},
      {"threads", report.threads},          {"simulated", report.isSimulated}};
  llvm::json::Array kernels;
  for (size_t i = 0; i < report.timings.calls.size(); ++i) {
    llvm::json::Object kernel = toJson(report.calls[i], report.sizes);
    kernel["median_us"] = medianOf(report.timings.calls[i]);
    kernels.push_back(std::move(kernel));
  }
  if (!kernels.empty())
    object["kernels"] = std::move(kernels);
  printJson(std::move(object));
}

/// Random ones, if there are none.
runtime::Buffer packAnyWeights(const Arguments& arguments, const Signature& signature,
                               const Benchmark& benchmark) {
  const runtime::Buffer block = hasWeights(arguments, signature)
                                    ? loadParameters(arguments, benchmark.model).block
                                    : runtime::randomParameters(benchmark.model, /*seed=*/0);
  return runtime::pack(benchmark.model, block.floats(), &benchmark.pool);
}

/// What --input names, to which the model is then fitted.
std::optional<WholeInputs> readInputs(const Arguments& arguments, Graph& model) {
  if (!arguments.has(kInput))
    return std::nullopt;
  const data::Request files{.paths = arguments.all(kInput), .names = namesOfWeights(arguments)};
  const Signature signature{.inputs = signatureOf(model).inputs, .bounds = model.sizes};
  if (files.paths.size() != signature.inputs.size())
    failUsage("give --input once for each of the model's inputs ({}), not {} times",
              signature.inputs.size(), files.paths.size());
  if (arguments.has(kState) || arguments.has(kStream))
    failUsage("--input does not go with --state or --stream");
  if (arguments.has(kSize))
    failUsage("--input gives the sizes, so it does not go with --size");
  model = fittedToData(std::move(model), signature, {&files, 1});
  return readWholeInputs(signature, files);
}

void useInputs(const WholeInputs& given, int64_t batch, const RandomSamples& samples) {
  if (given.sizes.batch != batch)
    fail("--input has {} samples, but the batch is {}", given.sizes.batch, batch);
  for (size_t i = 0; i < given.inputs.size(); ++i)
    std::memcpy(samples.tensors()[i].data(), given.inputs[i].tensors().front(),
                samples.tensors()[i].bytes());
}

void bench(const Arguments& arguments) {
  LoadedModel model = loadModelWithFiles(
      arguments, {kInput}, arguments.has(kInput) ? SizesFrom::Data : SizesFrom::Options);
  checkFiles({}, model.filesRead, Streams::Refuse);
  const std::optional<WholeInputs> given = readInputs(arguments, model.graph);
  const Graph& graph = model.graph;
  const Sizes sizes = given ? given->sizes : chosenSizes(arguments, model);
  const bool simulates = arguments.has(kSimulate);
  const Pool pool(threadCount(arguments));
  const int threads = pool.get()->threads;
  const CompileOptions options = compileOptions(arguments, sizes.batch);
  if (arguments.has(kProfile) && options.machine.cpus.size() > 1)
    failUsage("--profile takes one --cpu, because each has kernels of its own");
  if (simulates && options.gpu)
    failUsage("--simulate is for a CPU's threads, and does not go with --device cuda");
  quantizeIfAsked(arguments, model.graph);
  const ModelPlan plan = planModel(graph, options);
  const loops::Program& program = (options.train ? plan.training->gradients : *plan.infer).best();
  const int64_t batch = plan.signature.bounds.batch;
  if (arguments.has(kBatchSize) && batch != options.batch)
    fail("--batch {} needs a batch axis in all of the model's inputs and outputs", options.batch);

  const JitModel jit = loadIntoJit(plan, options.machine, arguments.has(kProfile));
  const RandomSamples samples(*jit.descriptor(), static_cast<size_t>(batch),
                              sizesArgument(graph.sizes, sizes));
  if (given)
    useInputs(*given, batch, samples);
  // A training step calls the program first, and goes on to the optimizer.
  const std::vector<loops::Call> calls = profiledCalls(program);
  const Benchmark benchmark{*jit.descriptor(), *pool.get(), samples,
                            arguments.has(kProfile) ? calls.size() : 0, simulates ? threads : 0};
  const Report report{
      program,
      calls,
      sizes.withBatch(batch),
      options.train,
      threads,
      simulates,
      plan.device,
      options.train
          ? timeTraining(benchmark, arguments.text(kWeights))
          : timeInference(benchmark, packAnyWeights(arguments, plan.signature, benchmark).data())};
  if (arguments.has(kJson))
    printAsJson(report);
  else
    printAsText(report);
}

} // namespace

Command benchCommand() {
  return {"bench", "MODEL [options]", "time inference, or with --train a training step",
          withModelOptions(
              withDeviceOptions({kBatchSize, kSize, kInput, kState, kStream, kTrain, kProfile,
                                 kSimulate, kWeights, kThreads, kCpu, kJson, kCalibrate})),
          bench};
}

} // namespace nnc
