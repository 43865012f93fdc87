#include "data/loader.h"
#include "data/npy.h"
#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/signature.h"
#include "driver/weights.h"
#include "runtime/executor.h"
#include "runtime/files.h"

#include <fmt/format.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <cmath>
#include <deque>
#include <iostream>
#include <numeric>

namespace nnc {
namespace {

constexpr Option kInput{"--input", "FILE", "samples, once for each of the model's inputs", true};
constexpr Option kOutput{"-o", "OUT.npy", "once for each output; without it they are printed",
                         true};
constexpr Option kTop{"--top", "N", "print the N best classes (default 5, for a classifier)"};

constexpr size_t kDefaultTop = 5;
/// Small samples are read in groups of about this many floats.
constexpr int64_t kFloatsPerRead = 1 << 16;

void requireOneEach(const Arguments& arguments, const Option& option, std::string_view noun,
                    const std::vector<TensorInfo>& tensors) {
  const size_t given = arguments.all(option).size();
  if (given == tensors.size())
    return;
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors)
    names.push_back(printable(tensor.name));
  failUsage("the model needs one {} for each {} ({}), but got {}", option.flag, noun,
            fmt::join(names, ", "), given);
}

/// Prints one output, a line for each sample.
class OutputPrinter {
public:
  OutputPrinter(const Arguments& arguments, const Signature& signature, size_t output,
                const data::Names& names, float threshold)
      : threshold_(threshold) {
    const TensorInfo& tensor = signature.outputs[output];
    if (signature.outputs.size() > 1)
      prefix_ = printable(tensor.name) + ": ";
    const auto size = static_cast<size_t>(tensor.sampleSize());
    if (const auto named = names.classes.find(tensor.name);
        named != names.classes.end() && named->second.size() == std::max<size_t>(size, 2))
      classes_ = named->second;
    const bool hasClassLabel = std::ranges::any_of(signature.labels, [&](const LabelInfo& label) {
      return label.output == output && label.kind == NNC_LABEL_CLASS &&
             label.tensor.sampleSize() == 1;
    });
    const size_t usual = hasClassLabel || !classes_.empty() ? kDefaultTop : 0;
    top_ = std::min<size_t>(size, arguments.integer(kTop, 0, kMaxElements).value_or(usual));
  }

  void print(const std::string& origin, std::span<const float> values) const {
    if (top_ == 0)
      std::cout << fmt::format("{}{}\n", prefix_, fmt::join(values, " "));
    else
      std::cout << fmt::format("{}: {}{}\n", printable(origin), prefix_, bestClasses(values));
  }

private:
  std::string bestClasses(std::span<const float> scores) const {
    if (scores.size() == 1 && !classes_.empty() && !std::isnan(scores[0]))
      return fmt::format("{} ({:.4g})", printable(classes_[scores[0] > threshold_ ? 1 : 0]),
                         scores[0]);
    std::vector<size_t> order(scores.size());
    std::iota(order.begin(), order.end(), size_t{0});
    // As in PyTorch, NaN ranks highest, so it shows.
    const auto rank = [&](size_t index) {
      return std::pair(std::isnan(scores[index]) ? -HUGE_VALF : -scores[index], index);
    };
    std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(top_), {}, rank);
    std::string text;
    for (const size_t index : std::span(order).first(top_))
      text += fmt::format("{}{} ({:.4g})", text.empty() ? "" : ", ",
                          classes_.empty() ? std::to_string(index) : printable(classes_[index]),
                          scores[index]);
    return text;
  }

  float threshold_;
  std::string prefix_;
  std::vector<std::string> classes_;
  /// 0 prints the values.
  size_t top_ = 0;
};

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
        printers_.emplace_back(arguments, signature, i, names,
                               thresholdOf(graph.resultsOf(Result::Role::Output)[i].value));
      else
        files_.emplace_back(paths[i]).write(
            data::npyHeader(shapeOf(signature.outputs[i], samples)));
    }
  }

  /// Room for one group.
  float* const* outputs() const { return pointers_.data(); }

  void deliver(size_t count, const std::function<std::string(size_t)>& originOf) {
    for (size_t i = 0; i < files_.size(); ++i)
      files_[i].write({reinterpret_cast<char*>(pointers_[i]), count * sizes_[i] * sizeof(float)});
    for (size_t sample = 0; sample < count; ++sample)
      for (size_t i = 0; i < printers_.size(); ++i)
        printers_[i].print(originOf(delivered_ + sample),
                           {pointers_[i] + sample * sizes_[i], sizes_[i]});
    delivered_ += count;
  }

  void commit() {
    for (runtime::AtomicFile& file : files_)
      file.commit();
  }

private:
  static Shape shapeOf(const TensorInfo& output, size_t samples) {
    Shape shape = output.sampleShape();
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
  std::vector<std::string> inputs = modelFiles(arguments);
  std::ranges::copy(arguments.all(kInput), std::back_inserter(inputs));
  refuseOverwriting(arguments.all(kOutput), inputs);
  requireWeights(arguments, signature);
}

void run(const Arguments& arguments) {
  const Graph graph = loadModel(arguments);
  const CompileOptions options = compileOptions(arguments, graph.batch);
  const Signature signature = signatureOf(graph);
  checkCall(arguments, signature);

  const JitModel jit = compileToJit(graph, options);
  const nnc_model& model = *jit.descriptor();
  const Pool pool(threadCount(arguments));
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
          withModelOptions({kInput, kOutput, kWeights, kTop, kBatchSize, kThreads, kCpu}), run};
}

} // namespace nnc
