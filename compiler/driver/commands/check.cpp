#include "check/differences.h"
#include "check/interpreter_cost.h"
#include "check/seeded_sources.h"
#include "compile/signature.h"
#include "compile/trained_model.h"
#include "data/npy.h"
#include "driver/commands/commands.h"
#include "driver/data_shapes.h"
#include "driver/int8_options.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/runner.h"
#include "driver/training/data_options.h"
#include "driver/trial_inputs.h"
#include "driver/weights.h"
#include "passes/specialize.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <unistd.h>

namespace nnc {
namespace {

constexpr Option kExpect{"--expect", "FILE",
                         "a .npy file for each output, in place of the interpreter", true};
constexpr Option kTolerance{"--tolerance", "X",
                            "the largest error over the largest value (default 1e-4)"};
constexpr Option kSamples{"--samples", "N", "how many to check (default: a few seconds' worth)"};
constexpr Option kSeed{"--seed", "N", "for random inputs and weights (default 0)"};

constexpr int64_t kRandomSamples = 16;
/// The default number of samples stays within this much work for the interpreter, if one call does.
constexpr double kUsualSteps = 4e9;
/// Above this, the user is told to expect a wait.
constexpr double kManySteps = 5 * kUsualSteps;

/// Products with rounded operands get ten times what one of them may err by, as float32 does.
double defaultTolerance(const CompileOptions& options) {
  const Precision precision = options.gpu ? options.gpu->precision : options.precision;
  return precision == Precision::F32    ? kDefaultTolerance
         : precision == Precision::TF32 ? 1e-2
                                        : 8e-2;
}

Graph withRandomWeights(const Graph& model, const runtime::Random& random) {
  return withParameters(forInference(model), [&](Value parameter) {
    const Elements values = seededElements(parameter, {}, random);
    return std::make_shared<std::vector<float>>(values.begin(), values.end());
  });
}

/// Also refuses a call that the interpreter has no room for, and warns of a long wait.
int64_t samplesToInterpret(const TrialInputs& trial, std::optional<int64_t> asked) {
  const int64_t available = trial.count.value_or(asked.value_or(kRandomSamples));
  const int64_t inCall = std::min({trial.sizes.batch, asked.value_or(trial.sizes.batch),
                                   trial.count.value_or(trial.sizes.batch)});
  const InterpreterCost cost = interpreterCost(trial.graph, trial.sizes.withBatch(inCall));
  const double memory =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (cost.bytes > memory)
    fail("the interpreter would need {} of memory, and this machine has {}; use a smaller --batch "
         "or size, check the first layers with --cut, or give your own outputs with --expect",
         withUnit(cost.bytes, "B"), withUnit(memory, "B"));
  const auto calls = static_cast<int64_t>(kUsualSteps / std::max(cost.steps, 1.0));
  const int64_t samples = std::max(inCall, std::min(available, asked.value_or(calls * inCall)));
  if (cost.steps * static_cast<double>(ceilDiv(samples, std::max<int64_t>(inCall, 1))) > kManySteps)
    std::cerr << "the interpreter is slow on this much work, and may take minutes\n";
  return samples;
}

/// The outputs of `compute` for the first `samples`, one call's after another's.
NamedElements
forAllCalls(const TrialInputs& trial, int64_t samples,
            const std::function<NamedElements(const NamedElements&, const Sizes&)>& compute) {
  NamedElements all;
  for (int64_t first = 0; first < samples; first += trial.sizes.batch) {
    const Sizes sizes = trial.sizes.withBatch(std::min(trial.sizes.batch, samples - first));
    for (const auto& [name, elements] : compute(trial.read(first, sizes.batch), sizes))
      all[name].insert(all[name].end(), elements.begin(), elements.end());
  }
  return all;
}

NamedElements infer(Session& session, const Graph& graph, const NamedElements& inputs,
                    const Sizes& sizes) {
  std::vector<Literal> given;
  std::vector<const void*> from;
  for (const Value input : graph.nodesOf(Op::Input))
    from.push_back(given.emplace_back(input->dtype, inputs.at(input->name)).bytes().data());
  std::vector<std::vector<std::byte>> room;
  std::vector<void*> to;
  for (const auto& [role, name, value] : graph.results) {
    room.emplace_back(elementCount(dimsAt(value->shape, sizes)) * bytesOf(value->dtype));
    to.push_back(room.back().data());
  }
  session.inferAny(sizes.batch, sizesArgument(graph.sizes, sizes).data(), from.data(), to.data());
  NamedElements outputs;
  for (size_t i = 0; const auto& [role, name, value] : graph.results)
    outputs[name] = Literal::ofBytes(value->dtype, room[i++]).numbers();
  return outputs;
}

/// The first `count` elements, in row-major order. Axes of extent 1 may be missing or added.
Elements readExpected(const std::string& path, const std::string& output, const Dims& shape,
                      int64_t count) {
  const data::Array array = data::parseNpy(data::openFile(path));
  const auto squeezed = [](Dims dims) {
    std::erase(dims, 1);
    return dims;
  };
  if (squeezed(array.shape) != squeezed(shape))
    fail("{} has shape {}, but the output '{}' is {}", path, toString(array.shape), output,
         toString(shape));
  const Dims strides = rowMajorStrides(shape);
  Elements elements(count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t position = array.columnMajor ? 0 : i;
    for (size_t axis = shape.size(); array.columnMajor && axis-- > 0;)
      position = position * shape[axis] + i / strides[axis] % shape[axis];
    elements[i] = array.encoding.decodeExactly(&array.elements[position * array.encoding.bytes]);
  }
  return elements;
}

NamedElements readExpected(const Arguments& arguments, const TrialInputs& trial, int64_t samples) {
  const std::vector<std::string> paths = arguments.all(kExpect);
  NamedElements expected;
  for (size_t i = 0; const TensorInfo& output : signatureOf(trial.graph).outputs) {
    const auto shapeOf = [&](int64_t count) {
      return dimsAt(output.wholeShape(), trial.sizes.withBatch(count));
    };
    expected[output.name] = readExpected(paths[i++], output.name, shapeOf(*trial.count),
                                         elementCount(shapeOf(samples)));
  }
  return expected;
}

/// Returns whether all outputs agree.
bool report(const Differences& found, const NamedElements& expected, const TrialInputs& trial,
            int64_t samples) {
  bool agree = true;
  for (const Result& output : trial.graph.results) {
    const auto& [error, fault, firstWrong] = found.at(output.name);
    const Elements& values = expected.at(output.name);
    std::string line = fault.empty() ? fmt::format("error {:.1e}", error) : fault;
    if (!fault.empty() && trial.origin)
      line += fmt::format(" ({})", trial.origin(firstWrong / (values.size() / samples)));
    if (const auto odd = std::ranges::count_if(values, [](Number x) { return !std::isfinite(x); }))
      line += fmt::format("; {} of the expected values are NaN or infinite", odd);
    std::cout << printable(fmt::format("  {}: {}", output.name, line)) << '\n';
    agree = agree && fault.empty();
  }
  flushStandardOutput();
  return agree;
}

void checkCall(const Arguments& arguments, const Signature& signature) {
  if (arguments.has(kInputFiles) || arguments.has(kExpect))
    requireOneEach(arguments, kInputFiles, "input", signature.inputs);
  if (arguments.has(kInputFiles) && arguments.has(kSize))
    failUsage("--size is for random inputs; those of --input bring their own sizes");
  if (!arguments.has(kExpect))
    return;
  requireOneEach(arguments, kExpect, "output", signature.outputs);
  requireWeights(arguments, signature);
}

TrialInputs prepare(const Arguments& arguments, const LoadedModel& model, int64_t batch) {
  const runtime::Random random(static_cast<uint64_t>(
      arguments.integer(kSeed, 0, std::numeric_limits<int64_t>::max()).value_or(0)));
  Graph graph = hasWeights(arguments, signatureOf(model.graph))
                    ? trainedModel(model.graph, arguments.text(kWeights)).graph
                    : withRandomWeights(model.graph, random);
  if (!arguments.has(kInputFiles) && !arguments.has(kExpect))
    return randomInputs(std::move(graph), chosenSizes(arguments, model).withBatch(batch), random);
  data::Request files = inputFiles(arguments, kInputFiles, graph);
  files.names = namesOfWeights(arguments);
  TrialInputs trial = inputsFromFiles(std::move(graph), files, batch);
  if (trial.count == 0)
    fail("{} has no samples to check", files.paths.front());
  return trial;
}

std::string describeTrial(const TrialInputs& trial, int64_t samples, bool hasOwnWeights) {
  const bool isPart = trial.count && samples < *trial.count;
  return fmt::format("{}{} {}sample{}{}", isPart ? fmt::format("the first {} of ", samples) : "",
                     trial.count.value_or(samples), trial.count ? "" : "random ",
                     trial.count.value_or(samples) == 1 ? "" : "s",
                     hasOwnWeights ? "" : " with random weights");
}

void check(const Arguments& arguments) {
  if (asksForInt8(arguments))
    failUsage("check does not take --precision int8; calibrating reports how far the outputs move, "
              "and nnc eval what that costs");
  const bool interprets = !arguments.has(kExpect);
  const LoadedModel model =
      loadModelWithFiles(arguments, {kInputFiles, kExpect},
                         arguments.has(kInputFiles) ? SizesFrom::Data : SizesFrom::Options);
  const Signature signature = signatureOf(model.graph);
  const CompileOptions options = compileOptions(arguments, model.graph.sizes.batch);
  const double tolerance = arguments.number(kTolerance, 0, 1).value_or(defaultTolerance(options));
  const std::optional<int64_t> asked = arguments.integer(kSamples, 1, kMaxElements);
  checkCall(arguments, signature);
  checkFiles({}, model.filesRead, Streams::Allow);

  const TrialInputs trial = prepare(arguments, model, options.batch);
  const Graph& graph = trial.graph;
  const int64_t samples = interprets ? samplesToInterpret(trial, asked)
                                     : std::min(*trial.count, asked.value_or(*trial.count));
  const auto interpretWith = [&](int precision) {
    return forAllCalls(trial, samples, [&](const NamedElements& inputs, const Sizes& sizes) {
      return interpretByName(graph, inputs, sizes, precision);
    });
  };
  NamedElements expected = interprets ? NamedElements() : readExpected(arguments, trial, samples);
  Runner runner(graph, options, /*weightsFile=*/{}, threadCount(arguments));
  const NamedElements actual =
      forAllCalls(trial, samples, [&](const NamedElements& inputs, const Sizes& sizes) {
        return infer(runner.session(), graph, inputs, sizes);
      });
  if (interprets)
    expected = interpretWith(kFullPrecision);

  const char* reference = interprets ? "the interpreter" : "the expected outputs";
  std::cout << fmt::format("{}, against {}:\n",
                           describeTrial(trial, samples, hasWeights(arguments, signature)),
                           reference);
  const Differences found = differences(actual, expected, graph, tolerance);
  if (report(found, expected, trial, samples)) {
    std::cout << fmt::format("passed, with a tolerance of {:g}\n", tolerance);
    return;
  }
  const bool isSensitive = interprets && roundingExplains(found, graph, interpretWith);
  fail("the compiled model differs from {} by more than the tolerance of {:g}{}", reference,
       tolerance,
       isSensitive ? "\nRounding the interpreter's own values changes the outputs as much, so the "
                     "model may be this sensitive in float32."
                   : "");
}

} // namespace

Command checkCommand() {
  return {"check", "MODEL [--input FILE ...] [--expect FILE ...] [options]",
          "compare the compiled model with the interpreter, or with expected outputs",
          withModelOptions(
              withDeviceOptions({kInputFiles, kExpect, kTolerance, kSamples, kSeed, kWeights,
                                 kColumns, kEncoding, kSize, kBatchSize, kThreads, kCpu})),
          check};
}

} // namespace nnc
