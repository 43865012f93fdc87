#include "driver/model_options.h"

#include "compile/bounds.h"
#include "driver/data_shapes.h"
#include "driver/int8_options.h"
#include "graph/access.h"
#include "graph/printer.h"
#include "runtime/file_format.h"
#include "runtime/files.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <iostream>
#include <limits>
#include <ranges>

namespace nnc {
namespace {

constexpr Option kCut{"--cut", "NAME", "make this layer or ONNX tensor an output, in place of all",
                      true};
constexpr Option kLoss{"--loss", "NAME", "the loss, in place of the model's own"};
constexpr Option kShape{"--shape", "INPUT=DIMS", "numbers or names for an ONNX input's axes", true};
constexpr Option kMax{"--max", "SIZE=N", "the largest value of a run-time size", true};
constexpr Option kDevice{"--device", "cpu|cuda[:N]", "what runs the model (default cpu)"};
constexpr Option kLevel{"-O", "0|s|2", "no optimisation | weights never grow | speed (default)"};
constexpr Option kPasses{"--passes", "A,B,...", "graph passes, in place of the pipeline"};
constexpr Option kPrintAfter{"--print-after", "PASS", "print the graph after this pass", true};
/// Lets tests execute one CPU's schedule with another's instructions. Of several, which
/// share their weights as with --cpu, the first is executed.
constexpr Option kScheduleFor{"--schedule-for", "CPU", ""};

constexpr int64_t kMaxBatch = 1 << 20;
constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();
constexpr int64_t kMaxThreads = 1024;

Pass passNamed(const std::string& name) {
  std::vector<std::string_view> known;
  for (const Pass& pass : allPasses()) {
    if (pass.name == name)
      return pass;
    known.push_back(pass.name);
  }
  failUsage("there is no pass '{}'; the passes are {}", name, fmt::join(known, ", "));
}

std::vector<Pass> passesNamedBy(const Arguments& arguments, const Option& option) {
  std::vector<Pass> passes;
  std::ranges::transform(arguments.list(option), std::back_inserter(passes), passNamed);
  return passes;
}

PassObserver printerAfter(std::vector<Pass> watched) {
  return [watched = std::move(watched)](const Pass& pass, const Graph& graph) {
    if (std::ranges::find(watched, pass.name, &Pass::name) == watched.end())
      return;
    std::cerr << "# after " << pass.name << '\n';
    print(std::cerr, graph);
  };
}

Target targetNamed(const std::string& name) {
  const std::map<std::string, Target> targets = {
      {"sse", Target::sse()},
      {"avx", Target::avx()},
      {"avx2", Target::avx2()},
      {"avx-vnni", Target::avx2().withVnni()},
      {"avx512-vnni", Target::avx512().withVnni()},
      {"amx", Target::avx512().withAmx()},
      {"avx512-bf16", Target::avx512().withVnni().withBf16Dot()},
      {"neon-dot", Target::neon().withNeonDot()},
      {"avx512", Target::avx512()},
      {"neon", Target::neon()},
      {"wasm", Target::wasm()}};
  if (!targets.contains(name))
    failUsage("--schedule-for takes {}, not '{}'", fmt::join(std::views::keys(targets), ", "),
              name);
  return targets.at(name);
}

void chooseDevice(const Arguments& arguments, CompileOptions& options) {
  using enum Precision;
  // int8 changes the model itself (see int8_options.h), and leaves the rest in float32.
  const Precision precision =
      arguments
          .choice<Precision>(kPrecision,
                             {{"f32", F32}, {"tf32", TF32}, {"bf16", BF16}, {"int8", F32}})
          .value_or(F32);
  const std::string name = arguments.text(kDevice).value_or("cpu");
  if (name == "cpu") {
    if (precision == TF32)
      failUsage("--precision tf32 is for tensor cores, and needs --device cuda");
    options.precision = precision;
    return;
  }
  options.gpu = Gpu{precision};
  if (name == "cuda")
    return;
  llvm::StringRef number = name;
  if (!number.consume_front("cuda:") || number.getAsInteger(10, options.device.emplace()) ||
      *options.device < 0)
    failUsage("--device takes cpu, cuda or cuda:N, not '{}'", name);
}

/// Beside a GPU the CPU has little to do, so by default any will serve.
Machine machineOf(const Arguments& arguments, bool usesGpu) {
  try {
    return Machine::named(arguments.text(kTarget).value_or(usesGpu ? Machine::host().triple : ""),
                          arguments.list(kCpu));
  } catch (const UserError& error) {
    throw UsageError(error.what());
  }
}

/// A file that is no model at all is named for what it is, rather than for where parsing stopped.
LoadedModel readModel(const std::string& path, const ModelOptions& options) {
  try {
    return loadModel(path, options);
  } catch (const UserError&) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
      runtime::refuseForeignFile(path, runtime::MappedFile(path).bytes(), runtime::FileRole::Model);
    throw;
  }
}

/// For a graph of just inputs. Gives nothing for faulty data, which must not hide a fault in the
/// model.
std::optional<Graph> fittedToFiles(Graph inputs, const data::Request& files) {
  Signature signature{.bounds = inputs.sizes};
  for (const Value input : inputs.nodesOf(Op::Input))
    signature.inputs.push_back(TensorInfo::of(input->name, input));
  if (files.paths.size() != signature.inputs.size())
    return std::nullopt;
  try {
    return fittedToData(std::move(inputs), signature, {&files, 1});
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

} // namespace

std::vector<Option> withDeviceOptions(std::vector<Option> options) {
  options.insert(options.end(), {kDevice, kPrecision});
  return options;
}

std::vector<Option> withGraphOptions(std::vector<Option> options) {
  options.insert(options.end(), {kCut, kShape, kSet});
  return options;
}

std::vector<Option> withModelOptions(std::vector<Option> options) {
  options = withGraphOptions(std::move(options));
  options.insert(options.end(), {kLoss, kMax, kLevel, kPasses, kPrintAfter, kScheduleFor});
  return options;
}

ModelOptions modelOptions(const Arguments& arguments) {
  return {.loss = arguments.text(kLoss).value_or(""),
          .shapes = arguments.all(kShape),
          .constants = arguments.all(kSet),
          .cuts = arguments.all(kCut)};
}

std::vector<Sizes::Size> sizesGivenBy(const Arguments& arguments, const Option& option) {
  std::vector<Sizes::Size> sizes;
  for (const std::string& text : arguments.all(option)) {
    const auto [name, number] = llvm::StringRef(text).rsplit('=');
    int64_t value = 0;
    if (name.empty() || number.getAsInteger(10, value) || value < 1 || value > kMaxSize)
      failUsage("{} takes SIZE=N, such as length=512, with N from 1 to {}, but got '{}'",
                option.flag, kMaxSize, text);
    if (std::ranges::count(sizes, name.str(), &Sizes::Size::name) > 0)
      failUsage("{} is given twice for '{}'", option.flag, name.str());
    sizes.push_back({name.str(), value});
  }
  return sizes;
}

LoadedModel loadModel(const Arguments& arguments, const ModelOptions& options) {
  const std::vector<Sizes::Size> bounds = sizesGivenBy(arguments, kMax);
  LoadedModel model = readModel(arguments.model(), options);
  setBounds(model, bounds);
  for (const auto& [name, value] : sizesGivenBy(arguments, kSize))
    if (const std::string size = sizeNamed(model, name);
        !size.empty() && model.graph.sizes[size] == 0)
      model.graph.sizes.set(size, value);
  return model;
}

Sizes chosenSizes(const Arguments& arguments, const LoadedModel& model) {
  Sizes sizes = model.graph.sizes;
  for (const auto& [name, value] : sizesGivenBy(arguments, kSize)) {
    const std::string size = sizeNamed(model, name);
    if (size.empty() || size == kBatchName)
      failUsage("--size takes a size that varies and is not the batch, which '{}' is not", name);
    if (value > model.graph.sizes[size])
      failUsage("--size {}={} is above its --max of {}", name, value, model.graph.sizes[size]);
    sizes.set(size, value);
  }
  return sizes;
}

LoadedModel loadModelWithFiles(const Arguments& arguments, std::initializer_list<Option> inputs,
                               SizesFrom sizes) {
  ModelOptions options = modelOptions(arguments);
  if (sizes == SizesFrom::Options) {
    options.boundedSizes.emplace();
    for (const Option& option : {kMax, kSize})
      for (const Sizes::Size& bound : sizesGivenBy(arguments, option))
        options.boundedSizes->push_back(bound.name);
  } else {
    options.fixSizes = [&](Graph graph) {
      return fittedToFiles(std::move(graph), {.paths = arguments.all(*inputs.begin())});
    };
  }
  LoadedModel model = loadModel(arguments, options);
  std::vector<std::string>& files = model.filesRead;
  files.push_back(arguments.model());
  for (const Option& option : joined<Option>({kWeights, kCalibrate}, inputs))
    std::ranges::copy(arguments.all(option), std::back_inserter(files));
  return model;
}

CompileOptions compileOptions(const Arguments& arguments, int64_t defaultBatch) {
  using enum Optimization;
  CompileOptions options;
  options.train = arguments.has(kTrain);
  options.batch =
      arguments.integer(kBatchSize, 1, kMaxBatch)
          .value_or(options.train ? std::max(kDefaultTrainingBatch, defaultBatch) : defaultBatch);
  options.optimization =
      arguments.choice<Optimization>(kLevel, {{"0", None}, {"s", Size}, {"2", Speed}})
          .value_or(Speed);
  chooseDevice(arguments, options);
  checkInt8Options(arguments, options.gpu.has_value());
  for (const std::string& link : arguments.all(kState)) {
    const auto [input, output] = llvm::StringRef(link).split('=');
    if (input.empty() || output.empty())
      failUsage("--state takes IN=OUT, such as h=next_h, but got '{}'", link);
    options.states.push_back({input.str(), output.str()});
  }
  options.stream = arguments.text(kStream).value_or("");
  options.machine = machineOf(arguments, options.gpu.has_value());
  std::ranges::transform(arguments.list(kScheduleFor), std::back_inserter(options.scheduleFor),
                         targetNamed);
  if (arguments.has(kPasses))
    options.passes = passesNamedBy(arguments, kPasses);
  options.observe = printerAfter(passesNamedBy(arguments, kPrintAfter));
  return options;
}

int threadCount(const Arguments& arguments) {
  return static_cast<int>(arguments.integer(kThreads, 1, kMaxThreads).value_or(0));
}

} // namespace nnc
