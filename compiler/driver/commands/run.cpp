#include "compile/signature.h"
#include "data/loader.h"
#include "data/npy.h"
#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/output_printer.h"
#include "driver/weights.h"
#include "runtime/executor.h"
#include "runtime/files.h"

#include <fmt/format.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <deque>
#include <iostream>

namespace nnc {
namespace {

constexpr Option kInput{"--input", "FILE", "samples, once for each of the model's inputs", true};
constexpr Option kOutput{"-o", "OUT.npy", "once for each output; without it they are printed",
                         true};
constexpr Option kTop{"--top", "N", "print the N best classes (default 5, for a classifier)"};

/// Small samples are read in groups of about this many floats.
constexpr int64_t kFloatsPerRead = 1 << 16;

std::optional<size_t> topOf(const Arguments& arguments) {
  return arguments.integer(kTop, 0, kMaxElements);
}

void requireOneEach(const Arguments& arguments, const Option& option, std::string_view noun,
                    const std::vector<TensorInfo>& tensors) {
  const size_t given = arguments.all(option).size();
  if (given == tensors.size())
    return;
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors)
    names.push_back(tensor.name);
  failUsage("the model needs one {} for each {} ({}), but got {}", option.flag, noun,
            fmt::join(names, ", "), given);
}

/// Takes the outputs of one group of samples after another to their files, or to standard output.
class Results {
public:
  Results(const Arguments& arguments, const Graph& graph, const Signature& signature,
          const data::Names& names, size_t samples, size_t groupSize) {
    const std::vector<std::string> paths = arguments.all(kOutput);
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      sizes_.push_back(static_cast<size_t>(signature.outputs[i].sampleSize()));
      pointers_.push_back(buffers_.emplace_back(sizes_[i] * groupSize).data());
      if (paths.empty())
        printers_.emplace_back(signature, i, names, topOf(arguments),
                               thresholdOf(graph.resultsOf(Result::Role::Output)[i].value));
      else
        files_.emplace_back(paths[i], Streams::Allow)
            .write(data::npyHeader(shapeOf(signature.outputs[i], samples)));
    }
  }

  /// Room for one group.
  float* const* outputs() const { return pointers_.data(); }

  void deliver(size_t count, const std::function<std::string(size_t)>& originOf) {
    for (size_t i = 0; i < files_.size(); ++i)
      files_[i].write({reinterpret_cast<char*>(pointers_[i]), count * sizes_[i] * sizeof(float)});
    std::string text;
    for (size_t sample = 0; sample < count; ++sample)
      for (size_t i = 0; i < printers_.size(); ++i)
        printers_[i].print(text, printers_[i].printsClasses() ? originOf(delivered_ + sample) : "",
                           {pointers_[i] + sample * sizes_[i], sizes_[i]});
    std::cout << text;
    flushStandardOutput();
    delivered_ += count;
  }

  void commit() {
    for (runtime::AtomicFile& file : files_)
      file.commit();
  }

private:
  static Dims shapeOf(const TensorInfo& output, size_t samples) {
    Dims shape = output.sampleShape();
    if (isBatched(output.shape) || samples != 1)
      shape.insert(shape.begin(), static_cast<int64_t>(samples));
    return shape;
  }

  std::vector<size_t> sizes_;
  std::deque<std::vector<float>> buffers_;
  std::vector<float*> pointers_;
  std::deque<runtime::AtomicFile> files_;
  std::vector<OutputPrinter> printers_;
  size_t delivered_ = 0;
};

/// A multiple of the batch, so that samples meet in the same chunks as in one call of the object.
size_t groupSizeFor(const Signature& signature, int64_t batch) {
  int64_t floats = 1;
  for (const auto* tensors : {&signature.inputs, &signature.outputs})
    for (const TensorInfo& tensor : *tensors)
      floats += tensor.sampleSize();
  return static_cast<size_t>(batch * (1 + kFloatsPerRead / (floats * batch)));
}

void checkCall(const Arguments& arguments, const Signature& signature) {
  requireOneEach(arguments, kInput, "input", signature.inputs);
  if (arguments.has(kOutput))
    requireOneEach(arguments, kOutput, "output", signature.outputs);
  for (const std::string& path : arguments.all(kOutput))
    requireExtension(kOutput.flag, path, ".npy");
  if (topOf(arguments) && arguments.has(kOutput))
    failUsage("--top is for printed results, and -o writes all values");
  requireWeights(arguments, signature);
}

void run(const Arguments& arguments) {
  const auto [graph, filesRead] = loadModelWithFiles(arguments, {kInput});
  CompileOptions options = compileOptions(arguments, graph.sizes.batch);
  const Signature signature = signatureOf(graph);
  checkCall(arguments, signature);
  checkFiles(arguments.all(kOutput), filesRead, Streams::Allow);
  const Pool pool(threadCount(arguments));
  options.threads = pool.get()->threads;

  const JitModel jit = compileToJit(graph, options);
  const nnc_model& model = *jit.descriptor();
  runtime::Parameters parameters = loadParameters(arguments, model);
  const runtime::Buffer packed = runtime::pack(model, parameters.block.floats(), pool.get());
  parameters.block = {};
  const data::Names names = namesIn(parameters.metadata);
  Session session(model, packed.data(), pool.get());

  if (model.input_count == 0) {
    Results results(arguments, graph, signature, names, 1, 1);
    session.infer(1, nullptr, results.outputs());
    results.deliver(1, [&](size_t) { return arguments.model(); });
    results.commit();
    return;
  }
  const data::Dataset data({.inputs = {model.inputs, model.input_count},
                            .paths = arguments.all(kInput),
                            .names = names});
  const size_t groupSize = groupSizeFor(signature, options.batch);
  Results results(arguments, graph, signature, names, data.size(), groupSize);
  data::Loader loader(data, groupSize);
  while (const data::Batch* group = loader.next()) {
    std::vector<const float*> inputs;
    for (const void* tensor : group->tensors())
      inputs.push_back(static_cast<const float*>(tensor));
    session.infer(group->count(), inputs.data(), results.outputs());
    results.deliver(group->count(), [&](size_t sample) { return data.origin(sample); });
  }
  results.commit();
}

} // namespace

Command runCommand() {
  return {"run", "MODEL --input FILE ... [-o OUT.npy ...] [options]",
          "compute a model's outputs for the samples in files",
          withModelOptions(
              withDeviceOptions({kInput, kOutput, kWeights, kTop, kBatchSize, kThreads, kCpu})),
          run};
}

} // namespace nnc
