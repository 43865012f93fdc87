#include "compile/signature.h"
#include "data/elements.h"
#include "data/loader.h"
#include "data/npy.h"
#include "driver/bad_index.h"
#include "driver/commands/commands.h"
#include "driver/data_shapes.h"
#include "driver/int8_options.h"
#include "driver/mask_writer.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/prediction_writer.h"
#include "driver/runner.h"
#include "driver/training/data_options.h"
#include "driver/weights.h"
#include "graph/sizes.h"
#include "runtime/files.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <deque>

namespace nnc {
namespace {

constexpr Option kOutput{
    "-o", "FILE", "a .npy file for each output, one .csv, or a .png or FOLDER/ for masks", true};
constexpr Option kTop{"--top", "N", "print the N best classes (default 5, for a classifier)"};

/// Small samples are read in groups of about this many elements.
constexpr int64_t kElementsPerRead = 1 << 16;

std::optional<size_t> topOf(const Arguments& arguments) {
  return arguments.integer(kTop, 0, kMaxElements);
}

enum class Format { Text, Json, Npy, Csv, Masks };

Format formatOf(const Arguments& arguments) {
  if (!arguments.has(kOutput))
    return arguments.has(kJson) ? Format::Json : Format::Text;
  const std::string first = arguments.all(kOutput).front();
  const llvm::StringRef path = first;
  if (path.ends_with_insensitive(".csv"))
    return Format::Csv;
  return path.ends_with_insensitive(".png") || path.ends_with("/") ? Format::Masks : Format::Npy;
}

/// For any format but .npy.
std::unique_ptr<PredictionWriter> writerFor(const Arguments& arguments, OutputPrinters outputs,
                                            int64_t samples) {
  const Format format = formatOf(arguments);
  if (!arguments.has(kOutput))
    return (format == Format::Json ? jsonWriter : textWriter)(std::move(outputs));
  const std::string path = arguments.all(kOutput).front();
  if (format == Format::Csv)
    return csvWriter(std::move(outputs), path);
  if (samples != 1 && !path.ends_with('/'))
    failUsage("{} can hold one mask, but there are {} samples; name a folder, as in -o masks/",
              path, samples);
  return maskWriter(std::move(outputs.front()), path, arguments.all(kInputFiles));
}

/// Takes the outputs of one group of samples after another to their files, or to standard output.
class Results {
public:
  /// `sizes.batch` counts all the samples.
  Results(const Arguments& arguments, const Graph& graph, const Signature& signature,
          const data::Names& names, const Sizes& sizes, size_t groupSize) {
    const std::vector<std::string> paths = arguments.all(kOutput);
    const std::vector<Result> values = graph.resultsOf(Result::Role::Output);
    OutputPrinters printers;
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      const TensorInfo& output = signature.outputs[i];
      bytes_.push_back(static_cast<size_t>(output.sampleSize(sizes) * bytesOf(output.dtype)));
      pointers_.push_back(buffers_.emplace_back(bytes_[i] * groupSize).data());
      if (formatOf(arguments) != Format::Npy)
        printers.emplace_back(
            signature, i, sizes, names, topOf(arguments),
            thresholdOf(std::ranges::find(values, output.name, &Result::name)->value));
      else
        files_.emplace_back(paths[i], Streams::Allow)
            .write(data::npyHeader(
                dimsAt(sizes.batch == 1 ? output.shape : output.wholeShape(), sizes),
                codeOf(output.dtype)));
    }
    if (!printers.empty())
      writer_ = writerFor(arguments, std::move(printers), sizes.batch);
  }

  /// Room for one group.
  void* const* outputs() const { return pointers_.data(); }

  void deliver(size_t count, const std::function<std::string(size_t)>& originOf) {
    for (size_t i = 0; i < files_.size(); ++i)
      files_[i].write({buffers_[i].data(), count * bytes_[i]});
    std::vector<const void*> elements(buffers_.size());
    for (size_t sample = 0; writer_ && sample < count; ++sample) {
      for (size_t i = 0; i < elements.size(); ++i)
        elements[i] = buffers_[i].data() + sample * bytes_[i];
      writer_->add(originOf(sample), elements);
    }
    flushStandardOutput();
  }

  void commit() {
    for (runtime::AtomicFile& file : files_)
      file.commit();
    if (writer_)
      writer_->commit();
  }

private:
  /// Of one sample.
  std::vector<size_t> bytes_;
  std::deque<std::vector<char>> buffers_;
  std::vector<void*> pointers_;
  std::deque<runtime::AtomicFile> files_;
  std::unique_ptr<PredictionWriter> writer_;
};

/// A multiple of the batch, so that samples meet in the same chunks as in one call of the object.
size_t groupSizeFor(const Signature& signature, const Sizes& sizes, int64_t batch) {
  int64_t elements = 1;
  for (const TensorInfo& tensor : signature.tensors())
    elements += tensor.sampleSize(sizes);
  return static_cast<size_t>(batch * (1 + kElementsPerRead / (elements * batch)));
}

Signature signatureFor(const Graph& graph, const CompileOptions& options) {
  Signature signature = signatureOf(graph);
  separateState(signature, options.states);
  return signature;
}

/// With state, the samples are one stream, and each is a call.
void runSamples(const Arguments& arguments, const Graph& graph, const CompileOptions& options,
                const data::Request& files) {
  const Signature signature = signatureFor(graph, options);
  Signature unlabelled = signature;
  unlabelled.labels.clear();
  const data::Request request = requestForSamples(unlabelled, files);
  Runner runner(graph, options, arguments.text(kWeights), threadCount(arguments));
  const data::Dataset data(request);
  const Sizes sizes = sizesOf(request, graph.sizes.withBatch(static_cast<int64_t>(data.size())));

  const size_t groupSize =
      !options.states.empty() ? 1 : groupSizeFor(signature, sizes, options.batch);
  Results results(arguments, graph, signature, files.names, sizes, groupSize);
  data::Loader loader(data, groupSize);
  for (size_t first = 0; const data::Batch* group = loader.next(); first += group->count()) {
    const nnc_any_batch batch = group->view();
    const auto infer = [&](const nnc_any_batch& some) {
      runner.session().inferAny(some.count, some.sizes, some.inputs, results.outputs());
    };
    blamingSamples(data, first, infer, [&] { infer(batch); });
    results.deliver(batch.count, [&](size_t sample) { return data.origin(first + sample); });
  }
  results.commit();
}

/// The batch becomes a number, which makes each whole tensor one sample.
void runOneCall(const Arguments& arguments, const Graph& model, const CompileOptions& options,
                const data::Request& files) {
  const WholeInputs whole =
      readWholeInputs({.inputs = signatureOf(model).inputs, .bounds = model.sizes}, files);
  const Graph graph = substituteSizes(model, {{std::string(kBatchName), whole.sizes.batch}});
  Runner runner(graph, options, arguments.text(kWeights), threadCount(arguments));
  Results results(arguments, graph, signatureOf(graph), files.names, whole.sizes.withBatch(1), 1);
  std::vector<const void*> inputs;
  inputs.reserve(whole.inputs.size());
  for (const data::Batch& input : whole.inputs)
    inputs.push_back(input.tensors().front());
  runner.session().inferAny(1, sizesArgument(graph.sizes, whole.sizes).data(), inputs.data(),
                            results.outputs());
  results.deliver(
      1, [&](size_t) { return files.paths.empty() ? arguments.model() : files.paths.front(); });
  results.commit();
}

void checkOutputs(const Arguments& arguments, const Signature& signature) {
  const Format format = formatOf(arguments);
  if (arguments.has(kOutput) && arguments.has(kJson))
    failUsage("--json prints the results, so it does not go with -o");
  if (format == Format::Csv && arguments.all(kOutput).size() > 1)
    failUsage("a .csv file holds all the outputs, so it must be the only -o");
  if (format == Format::Masks && (arguments.all(kOutput).size() > 1 ||
                                  signature.outputs.size() > 1 || signature.inputs.empty()))
    failUsage("masks need one -o, and a model with an input and one output; --cut chooses one");
  if (format != Format::Npy)
    return;
  requireOneEach(arguments, kOutput, "output", signature.outputs);
  for (const std::string& path : arguments.all(kOutput))
    requireExtension(kOutput.flag, path, ".npy", ", .csv or .png");
  for (const TensorInfo& output : signature.outputs)
    if (data::numpyName(codeOf(output.dtype)).empty())
      fail("a .npy file cannot hold '{}', which is {}", output.name, nameOf(output.dtype));
}

void checkCall(const Arguments& arguments, const Signature& signature) {
  requireOneEach(arguments, kInputFiles, "input", signature.inputs);
  checkOutputs(arguments, signature);
  if (!signature.states.empty() &&
      (signature.inputs.empty() ||
       !std::ranges::all_of(signature.tensors(), &TensorInfo::hasSamplesFirst)))
    fail("with --state each sample is a call, so the model needs another input, and the batch "
         "first in all tensors but the state");
  if (topOf(arguments) && formatOf(arguments) != Format::Text)
    failUsage("--top is for printed results, and -o and --json give all values");
  requireWeights(arguments, signature);
}

void run(const Arguments& arguments) {
  LoadedModel model = loadModelWithFiles(arguments, {kInputFiles}, SizesFrom::Data);
  const CompileOptions options = compileOptions(arguments, model.graph.sizes.batch);
  Signature signature = signatureFor(model.graph, options);
  signature.labels.clear();
  checkCall(arguments, signature);
  std::vector<std::string> outputs = arguments.all(kOutput);
  std::erase_if(outputs, [](const std::string& path) { return path.ends_with('/'); });
  checkFiles(outputs, model.filesRead, Streams::Allow);
  quantizeIfAsked(arguments, model.graph);

  data::Request files = inputFiles(arguments, kInputFiles, model.graph);
  files.names = namesOfWeights(arguments);
  const auto runOnData =
      options.states.empty() && isOneCall(signature, files) ? runOneCall : runSamples;
  runOnData(arguments, fittedToData(std::move(model.graph), signature, {&files, 1}), options,
            files);
}

} // namespace

Command runCommand() {
  return {"run", "MODEL --input FILE ... [-o FILE ...] [options]",
          "compute a model's outputs for the samples in files",
          withModelOptions(
              withDeviceOptions({kInputFiles, kColumns, kEncoding, kOutput, kJson, kWeights, kTop,
                                 kBatchSize, kState, kThreads, kCpu, kCalibrate})),
          run};
}

} // namespace nnc
