#include "compile/signature.h"
#include "data/loader.h"
#include "driver/bad_index.h"
#include "driver/commands/commands.h"
#include "driver/data_shapes.h"
#include "driver/int8_options.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/training/data_options.h"
#include "driver/training/diagnosis.h"
#include "driver/training/parameter_patterns.h"
#include "driver/training/run_identity.h"
#include "driver/training/samples.h"
#include "driver/training/starting_weights.h"
#include "driver/training/train_options.h"
#include "driver/weights.h"
#include "graph/access.h"

#include <fmt/format.h>
#include <llvm/Support/JSON.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <iostream>
#include <malloc.h>

namespace nnc {
namespace {

/// Finds out now what would otherwise show only after an epoch.
void checkRunFiles(const Arguments& arguments, const RunPlan& plan,
                   std::vector<std::string> inputs) {
  // These may also be columns or a fraction.
  for (const Option& option : {kLabels, kValidate, kValidateLabels})
    std::ranges::copy_if(arguments.all(option), std::back_inserter(inputs), isPath);
  std::vector<std::string> outputs = plan.files.sideFiles();
  if (plan.plotPath)
    outputs.push_back(*plan.plotPath);
  refuseOverwriting(outputs, arguments.all(kWeights));

  // Only -o may be --weights, which is training in place.
  if (const auto weights = arguments.text(kWeights))
    inputs.erase(std::ranges::find(inputs, *weights));
  outputs.insert(outputs.begin(), plan.files.result.weights);
  checkFiles(outputs, inputs, Streams::Refuse);
  if (!plan.files.resumes)
    checkFiles({}, arguments.all(kWeights), Streams::Refuse);
}

/// A weights file keeps its names in JSON, and could not be read back with any others.
void requireUtf8Names(const Signature& signature) {
  std::vector<std::string> names = parameterNames(signature);
  for (const TensorInfo& tensor : joined(signature.inputs, signature.outputs))
    names.push_back(tensor.name);
  for (const std::string& name : names)
    if (!llvm::json::isUTF8(name))
      fail("the name '{}' is not UTF-8, so a weights file cannot hold it", name);
}

/// At least: the parameters, and the optimizer's state for those that train.
size_t checkpointBytes(const nnc_model& model, const nnc_optimizer& optimizer) {
  const size_t moments = optimizer.kind == NNC_SGD ? 1 : 2;
  return (model.parameters_size + moments * model.training->trainable_size) * sizeof(float);
}

/// The last column is only a guess, and a wrong one would train as well as the right one.
void announceLabelColumns(const data::Names& names) {
  for (const auto& [output, columns] : names.labelColumns)
    std::cerr << printable(fmt::format("learning to predict '{}'; --labels names another column",
                                       fmt::join(columns, "', '")))
              << '\n';
}

/// An ONNX file seldom says which of its tensors are weights, so that too is partly a guess.
void announceWeights(const Signature& signature) {
  for (const auto& [role, action] : {std::pair(Parameter::Role::Trainable, "training"),
                                     std::pair(Parameter::Role::Fixed, "keeping fixed")}) {
    std::vector<std::string> names;
    for (const ParameterInfo& info : signature.parameters)
      if (info.parameter.role == role && !info.isStatistic)
        names.push_back(info.tensor.name);
    if (!names.empty())
      std::cerr << printable(fmt::format("{}: {}", action, fmt::join(names, ", "))) << '\n';
  }
}

void warn(const std::string& message) {
  std::cerr << "nnc: warning: " << printable(message, "\n") << '\n';
}

/// Those of `filesRead` that are neither data nor weights.
std::vector<std::string> modelFilesAmong(std::vector<std::string> filesRead,
                                         const Arguments& arguments) {
  for (const Option& option : {kData, kWeights})
    for (const std::string& path : arguments.all(option))
      std::erase(filesRead, path);
  return filesRead;
}

/// One `nnc train` command, from the compiled model to the verdict.
class Training {
public:
  Training(Cluster& cluster, const Arguments& arguments, TrainSettings settings, Graph graph,
           std::vector<std::string> modelFiles)
      : cluster_(cluster), arguments_(arguments), settings_(std::move(settings)),
        pool_(arguments.has(kThreads) ? threadCount(arguments) : cluster.threadsPerRank()),
        graph_(std::move(graph)), modelFiles_(std::move(modelFiles)),
        signature_(signatureOf(graph_)), startingWeights_(arguments, signature_),
        options_(trainingOptions()), jit_(compile()),
        trainer_(*jit_.descriptor(), settings_.optimizer, settings_.plan.seed, pool_.get()) {}

  void run() {
    if (cluster_.leads())
      requireRoom(files().progress.checkpoint(),
                  checkpointBytes(trainer_.model(), settings_.optimizer));
    std::optional<runtime::Trainer::Attachment> resumed = start();
    const Samples samples = openSamples(arguments_, settings_, graph_, namesIn(trainer_.metadata()),
                                        resumed || startingWeights_.keepsClasses());
    trainer_.metadata()[data::namesKey] = data::encodeNames(samples.training.names());
    if (cluster_.leads())
      for (const std::string& note : samples.training.notes())
        warn(note);
    if (cluster_.leads() && !arguments_.has(kLabels))
      announceLabelColumns(samples.training.names());
    if (cluster_.leads() && isOnnx(arguments_.model()))
      announceWeights(signatureOf(graph_, options_.frozen));
    RunState state = startingState(resumed, samples);
    requireEnoughSamples(samples.training);
    measure(samples.training);
    synchronize(state);

    std::optional<data::Augmenter> augmenter;
    RunData data{samples.training};
    if (settings_.augmentations)
      data.augmenter =
          &augmenter.emplace(samples.training, *settings_.augmentations, settings_.plan.seed);
    if (samples.validation) {
      data.validation = &*samples.validation;
      data.evaluator = &evaluator();
    }
    malloc_trim(0); // What the compiler has freed would otherwise stay resident throughout.
    TrainingRun run(cluster_, trainer_, settings_.plan, data, std::move(state),
                    resumed ? std::move(resumed->kept) : runtime::Buffer());
    try {
      const auto tryOne = [&](const nnc_any_batch& one) { trainer_.computeGradients(one); };
      blamingSamples(samples.training, 0, tryOne, [&] { run.run(); });
    } catch (const Diverged& error) {
      fail("{}\nlikely cause: {}", error.what(),
           findBadScale(graph_, samples.training)
               .value_or("the steps are too large, so lower --lr or add --clip"));
    }
    if (!cluster_.leads())
      return;
    run.saveResult(/*isUseless=*/!judgeResult(run.result(), samples.training));
    printSummary(run.state());
  }

private:
  /// Also puts into the plan how batches are split, since the code is compiled for a share of one.
  CompileOptions trainingOptions() {
    CompileOptions options = compileOptions(arguments_, kDefaultTrainingBatch);
    options.train = true;
    options.threads = pool_.get()->threads;
    if (const Transport* ranks = cluster_.transport(); ranks && options.gpu && !options.device)
      options.device = ranks->rankOnThisMachine() % runtime::gpu::Device::count();
    options.frozen = selectParameters(arguments_, kFreeze, parameterNames(signature_));
    if (!options.frozen.empty() && signatureOf(graph_, options.frozen).trainableSize == 0)
      fail("--freeze leaves nothing to train");
    RunPlan& plan = settings_.plan;
    plan.batch = options.batch;
    plan.fewestSamples = needsSeveralSamples(graph_, options.frozen) ? 2 : 1;
    options.batch = static_cast<int64_t>(cluster_.largestShare(plan.batch, plan.fewestSamples));
    return options;
  }

  JitModel compile() const {
    requireUtf8Names(signature_);
    ModelPlan plan = planModel(graph_, options_);
    startingWeights_.forgetCarriedValues(graph_, plan.signature);
    return loadIntoJit(std::move(plan), options_.machine);
  }

  const RunFiles& files() const { return settings_.plan.files; }

  /// Gives the trainer its first weights. Returns what the checkpoint held, if they came from one.
  std::optional<runtime::Trainer::Attachment> start() {
    if (files().resumes)
      return trainer_.restoreCheckpoint(files().progress.checkpoint());
    if (arguments_.has(kResume) && cluster_.leads())
      std::cerr << fmt::format("there is no {}, so training starts from the beginning\n",
                               printable(files().result.checkpoint()));
    startingWeights_.loadInto(trainer_);
    return std::nullopt;
  }

  RunState startingState(const std::optional<runtime::Trainer::Attachment>& resumed,
                         const Samples& samples) const {
    RunState fresh{settings_.described, optionsToRemember(arguments_)};
    fresh.settings["--batch"] = std::to_string(settings_.plan.batch);
    fresh.settings["the number of samples"] = std::to_string(samples.training.size());
    fresh.settings["the number of frozen parameters"] = std::to_string(options_.frozen.size());
    fresh.settings["the loss"] = graph_.resultsOf(Result::Role::Loss).front().value->origin.kind;
    addChecksums(fresh, samples, graph_, modelFiles_);
    if (!resumed)
      return fresh;
    const std::string checkpoint = files().progress.checkpoint();
    return continued(decodeRunState(resumed->notes, checkpoint), fresh, checkpoint);
  }

  void requireEnoughSamples(const data::Dataset& data) const {
    if (std::min(settings_.plan.batch, data.size()) < settings_.plan.fewestSamples)
      fail("batch norm needs more than one value for each channel, so it cannot train on batches "
           "of one sample");
  }

  /// Each rank has read its own files, which on another machine may be other files.
  void synchronize(const RunState& state) {
    const nnc_model& model = trainer_.model();
    if (!cluster_.matchesLeader(fmt::format("{} {} {} {} {}", encodeRunState(state),
                                            trainer_.metadata()[data::namesKey],
                                            settings_.plan.epochs.value_or(0),
                                            model.parameters_size, model.training->trainable_size)))
      fail("the model, data, options or checkpoint differ from those of rank 0; every rank must "
           "see the same files");
    cluster_.copyFromLeader(trainer_.changeParameters());
  }

  void measure(const data::Dataset& data) {
    trainer_.measure([&](const runtime::BatchVisitor& visit) {
      data::Loader loader(data, options_.batch);
      while (const data::Batch* batch = loader.next())
        visit(batch->view());
    });
  }

  Evaluator& evaluator() {
    return evaluator_ ? *evaluator_ : evaluator_.emplace(graph_, options_, pool_.get());
  }

  /// Returns whether the weights beat a constant answer. If not, it fails, unless the user has set
  /// the run's length: then it warns, and keeps any weights that they will replace.
  bool judgeResult(const float* parameters, const data::Dataset& data) {
    if (beatsConstantAnswer(evaluator().evaluate(parameters, data), graph_)) {
      // A net may well scale an array by its own arithmetic, but seldom a table's columns.
      if (!data.names().columns.empty())
        if (const auto badScale = findBadScale(graph_, data))
          warn("training may have stopped short of the best fit: " + *badScale);
      return true;
    }
    const std::string cause =
        findBadScale(graph_, data)
            .value_or(fmt::format(
                "{}the net is too simple for the task, the inputs say nothing about the "
                "labels, or --lr is far off",
                settings_.plan.epochs ? "there are too few epochs, " : ""));
    const auto verdict = [&](const SavedRun& run) {
      return fmt::format("the weights in {} do no better than a constant answer\nlikely cause: {}",
                         run.weights, cause);
    };
    if (!settings_.plan.epochs)
      fail("{}", verdict(files().progress));
    warn(verdict(files().result));
    if (files().keepPrevious())
      std::cerr << printable(
                       fmt::format("earlier weights are kept in {}", files().result.previous()))
                << '\n';
    return false;
  }

  void printSummary(const RunState& state) const {
    const EpochRecord& kept = state.kept;
    llvm::json::Object object{
        {"epochs", state.epochsDone}, {"kept_epoch", kept.epoch}, {"loss", kept.loss}};
    std::string text =
        fmt::format("wrote {}: epoch {} of {}, loss {:.6g}", printable(files().result.weights),
                    kept.epoch, state.epochsDone, kept.loss);
    if (arguments_.has(kValidate)) {
      object["validation_loss"] = kept.validationLoss;
      text += fmt::format(", validation loss {:.6g}", kept.validationLoss);
    }
    if (arguments_.has(kJson))
      printJson(std::move(object));
    else
      std::cout << text << '\n';
  }

  Cluster& cluster_;
  const Arguments& arguments_;
  TrainSettings settings_;
  Pool pool_;
  Graph graph_;
  std::vector<std::string> modelFiles_;
  Signature signature_;
  StartingWeights startingWeights_;
  CompileOptions options_;
  JitModel jit_;
  runtime::Trainer trainer_;
  std::optional<Evaluator> evaluator_;
};

void train(const Arguments& given) {
  Cluster cluster;
  cluster.run([&] {
    const Arguments arguments = withResumedOptions(given);
    refuseInt8InTraining(arguments);
    TrainSettings settings(arguments);
    LoadedModel model = loadModelWithFiles(arguments, {kData}, SizesFrom::Data);
    if (cluster.leads())
      checkRunFiles(arguments, settings.plan, model.filesRead);
    Graph graph = std::move(model.graph);
    const Signature signature = signatureOf(graph);
    requireSamplesFirst(signature, "train");
    if (!graph.sizes.others.empty()) {
      const std::vector<data::Request> files = sampleFiles(arguments, settings, graph);
      graph = fittedToData(std::move(graph), signature, files);
    }
    Training(cluster, arguments, std::move(settings), std::move(graph),
             modelFilesAmong(model.filesRead, arguments))
        .run();
  });
}

} // namespace

Command trainCommand() {
  return {"train", "MODEL --data PATH [--labels FILE|COLUMN] -o WEIGHTS.safetensors [options]",
          "fit a model's weights to labelled samples", trainOptions(), train};
}

} // namespace nnc
