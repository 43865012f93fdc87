#include "data/loader.h"
#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/signature.h"
#include "driver/training/data_options.h"
#include "driver/training/diagnosis.h"
#include "driver/training/fresh_start.h"
#include "driver/training/parameter_patterns.h"
#include "driver/training/train_options.h"
#include "driver/weights.h"

#include <llvm/Support/JSON.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <malloc.h>

namespace nnc {
namespace {

/// Finds out now what would otherwise show only after an epoch.
void checkOutputs(const Arguments& arguments, const RunPlan& plan) {
  std::vector<std::string> outputs{plan.checkpointPath()};
  if (plan.plotPath)
    outputs.push_back(*plan.plotPath);
  refuseOverwriting(outputs, arguments.all(kWeights));

  outputs.insert(outputs.begin(), plan.weightsPath);
  std::vector<std::string> inputs{arguments.model()};
  for (const Option& option : {kData, kLabels, kValidate, kValidateLabels})
    std::ranges::copy_if(arguments.all(option), std::back_inserter(inputs),
                         [](const std::string& path) { return std::filesystem::exists(path); });
  refuseOverwriting(outputs, inputs);
  for (const std::string& path : outputs)
    const runtime::AtomicFile trial(path);
}

std::vector<std::string> parameterNames(const Signature& signature) {
  std::vector<std::string> names(signature.parameters.size());
  std::ranges::transform(signature.parameters, names.begin(),
                         [](const ParameterInfo& info) { return info.tensor.name; });
  return names;
}

/// Patterns may also name layers that only the weights file has, such as an old head.
std::vector<std::string> tensorsToReset(const Arguments& arguments, const Signature& signature) {
  std::vector<std::string> names = parameterNames(signature);
  if (arguments.has(kReset) && arguments.has(kWeights)) {
    const runtime::SafetensorsFile file(arguments.required(kWeights));
    for (const auto& [name, tensor] : file.tensors())
      if (std::ranges::find(names, name) == names.end())
        names.push_back(name);
  }
  return selectParameters(arguments, kReset, names);
}

/// A parameter that is reset loses the values that the model carries for it.
JitModel compileForTraining(const Arguments& arguments, const Graph& graph,
                            const CompileOptions& options) {
  const std::vector<std::string> reset = tensorsToReset(arguments, signatureOf(graph));
  ModelPlan plan = planModel(graph, options);
  for (ParameterInfo& info : plan.signature.parameters) {
    if (info.parameter.init != Parameter::Init::Given ||
        !runtime::isWithin(info.tensor.name, reset))
      continue;
    if (const std::optional<Parameter> fresh = freshStart(graph, info.tensor.name))
      info.parameter = *fresh;
    else if (!arguments.has(kWeights))
      fail("--reset cannot start '{}' afresh: the model has its values, and no rule for new ones",
           info.tensor.name);
  }
  return loadIntoJit(std::move(plan), options.machine);
}

void loadStartingWeights(const Arguments& arguments, const Signature& signature,
                         runtime::Trainer& trainer) {
  if (!arguments.has(kWeights))
    return;
  const std::vector<std::string> reset = tensorsToReset(arguments, signature);
  trainer.load(arguments.required(kWeights), reset);
  data::Names names = namesIn(trainer.metadata());
  // A new head may have new classes, and with a choice of columns the inputs may be new too.
  if (!reset.empty()) {
    names.classes.clear();
    names.labelColumns.clear();
    if (arguments.has(kColumns))
      names.columns.clear();
  }
  trainer.metadata() = {{data::namesKey, data::encodeNames(names)}};
}

struct Samples {
  data::Dataset training;
  std::optional<data::Dataset> validation;
};

Samples holdOut(const data::Dataset& all, double share, uint64_t seed) {
  const auto count =
      std::max<size_t>(1, static_cast<size_t>(std::round(share * static_cast<double>(all.size()))));
  if (count >= all.size())
    fail("--validate {} leaves none of the {} samples for training", share, all.size());
  // The epochs' shuffles have the keys from 1 on.
  std::vector<size_t> order = shuffledIndices(all.size(), seed, 0);
  const std::span validation = std::span(order).first(count);
  const std::span training = std::span(order).subspan(count);
  std::ranges::sort(validation);
  std::ranges::sort(training);
  return {all.subset(training), all.subset(validation)};
}

Samples openSamples(const Arguments& arguments, const TrainSettings& settings,
                    const nnc_model& model, data::Names names) {
  data::Request request =
      withDataOptions({.inputs = {model.inputs, model.input_count},
                       .outputs = {model.outputs, model.output_count},
                       .labels = {model.training->labels, model.training->label_count},
                       .split = data::Split::Training,
                       .names = std::move(names)},
                      arguments);
  data::Dataset training(request);
  if (settings.heldOut)
    return holdOut(training, *settings.heldOut, settings.plan.seed);
  if (!arguments.has(kValidate))
    return {std::move(training)};

  request.paths = arguments.all(kValidate);
  request.split = data::Split::Test;
  request.names = training.names();
  const auto isFile = [](const std::string& source) { return std::filesystem::exists(source); };
  if (arguments.has(kValidateLabels))
    request.labelSources = arguments.all(kValidateLabels);
  else if (std::ranges::any_of(request.labelSources, isFile))
    failUsage("the labels are in a file, so --validate PATH needs --validate-labels FILE");
  if (request.paths.size() != request.inputs.size())
    failUsage("--validate needs as many paths as --data");
  return {std::move(training), data::Dataset(request)};
}

/// One `nnc train` command, from the compiled model to the verdict.
class Training {
public:
  Training(Cluster& cluster, const Arguments& arguments, TrainSettings settings)
      : cluster_(cluster), arguments_(arguments), settings_(std::move(settings)),
        graph_(loadModel(arguments)), options_(trainingOptions()),
        jit_(compileForTraining(arguments, graph_, options_)),
        pool_(arguments.has(kThreads) ? threadCount(arguments) : cluster.threadsPerRank()),
        trainer_(*jit_.descriptor(), settings_.optimizer, settings_.plan.seed, pool_.get()) {}

  void run() {
    malloc_trim(0); // What the compiler has freed would otherwise stay resident throughout.
    std::optional<runtime::Trainer::Attachment> resumed = start();
    const Samples samples =
        openSamples(arguments_, settings_, trainer_.model(), namesIn(trainer_.metadata()));
    trainer_.metadata()[data::namesKey] = data::encodeNames(samples.training.names());
    RunState state = startingState(resumed, samples.training);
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
    TrainingRun run(cluster_, trainer_, settings_.plan, data, std::move(state),
                    resumed ? std::move(resumed->kept) : runtime::Buffer());
    try {
      run.run();
    } catch (const Diverged& error) {
      fail("{}\nlikely cause: {}", error.what(),
           findBadScale(graph_, samples.training)
               .value_or("the steps are too large, so lower --lr or add --clip"));
    }
    if (!cluster_.leads())
      return;
    if (!settings_.plan.epochs)
      judgeResult(run.result(), samples.training);
    printSummary(run.state());
  }

private:
  /// Also puts into the plan how batches are split, since the code is compiled for a share of one.
  CompileOptions trainingOptions() {
    CompileOptions options = compileOptions(arguments_, kDefaultTrainingBatch);
    options.train = true;
    options.frozen = selectParameters(arguments_, kFreeze, parameterNames(signatureOf(graph_)));
    if (!options.frozen.empty() && signatureOf(graph_, options.frozen).trainableSize == 0)
      fail("--freeze leaves nothing to train");
    RunPlan& plan = settings_.plan;
    plan.batch = options.batch;
    plan.fewestSamples = needsSeveralSamples(graph_, options.frozen) ? 2 : 1;
    options.batch = static_cast<int64_t>(cluster_.largestShare(plan.batch, plan.fewestSamples));
    return options;
  }

  /// Gives the trainer its first weights. Returns what the checkpoint held, if they came from one.
  std::optional<runtime::Trainer::Attachment> start() {
    const std::string checkpoint = settings_.plan.checkpointPath();
    if (arguments_.has(kResume)) {
      if (std::filesystem::exists(checkpoint))
        return trainer_.restoreCheckpoint(checkpoint);
      if (cluster_.leads())
        std::cerr << fmt::format("there is no {}, so training starts from the beginning\n",
                                 checkpoint);
    }
    loadStartingWeights(arguments_, signatureOf(graph_), trainer_);
    return std::nullopt;
  }

  RunState startingState(const std::optional<runtime::Trainer::Attachment>& resumed,
                         const data::Dataset& data) const {
    RunState fresh{settings_.described};
    fresh.settings["--batch"] = std::to_string(settings_.plan.batch);
    fresh.settings["the number of samples"] = std::to_string(data.size());
    fresh.settings["the loss"] = graph_.resultsOf(Result::Role::Loss).front().value->origin.kind;
    if (!resumed)
      return fresh;
    const std::string checkpoint = settings_.plan.checkpointPath();
    RunState state = decodeRunState(resumed->notes, checkpoint);
    for (const auto& [name, value] : fresh.settings)
      if (state.settings[name] != value)
        fail("cannot resume from {}: {} was {}, and is now {}; repeat the run's options, or start "
             "a new run from its weights with --weights",
             checkpoint, name, state.settings[name], value);
    return state;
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
        visit(trainerBatch(*batch, trainer_.model()));
    });
  }

  Evaluator& evaluator() {
    return evaluator_ ? *evaluator_ : evaluator_.emplace(graph_, options_, pool_.get());
  }

  void judgeResult(const float* parameters, const data::Dataset& data) {
    const std::optional<std::string> badScale = findBadScale(graph_, data);
    if (!beatsConstantAnswer(evaluator().evaluate(parameters, data), graph_))
      fail("the weights in {} do no better than a constant answer\nlikely cause: {}",
           settings_.plan.weightsPath,
           badScale.value_or("the net is too simple for the task, the inputs say nothing about "
                             "the labels, or --lr is far off"));
    // A net may well scale an array by its own arithmetic, but seldom a table's columns.
    if (badScale && !data.names().columns.empty())
      std::cerr << "nnc: warning: training may have stopped short of the best fit: " << *badScale
                << '\n';
  }

  void printSummary(const RunState& state) const {
    const EpochRecord& kept = state.kept;
    llvm::json::Object object{
        {"epochs", state.epochsDone}, {"kept_epoch", kept.epoch}, {"loss", kept.loss}};
    std::string text =
        fmt::format("wrote {}: epoch {} of {}, loss {:.6g}", settings_.plan.weightsPath, kept.epoch,
                    state.epochsDone, kept.loss);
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
  Graph graph_;
  CompileOptions options_;
  JitModel jit_;
  Pool pool_;
  runtime::Trainer trainer_;
  std::optional<Evaluator> evaluator_;
};

void train(const Arguments& arguments) {
  Cluster cluster;
  cluster.run([&] {
    TrainSettings settings(arguments);
    if (cluster.leads())
      checkOutputs(arguments, settings.plan);
    Training(cluster, arguments, std::move(settings)).run();
  });
}

} // namespace

Command trainCommand() {
  return {"train", "MODEL --data PATH [--labels FILE|COLUMN] -o WEIGHTS.safetensors [options]",
          "fit a model's weights to labelled samples", trainOptions(), train};
}

} // namespace nnc
