#include "driver/training/train_options.h"

#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/training/data_options.h"
#include "runtime/optimizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace nnc {
namespace {

constexpr Option kOutput{"-o", "WEIGHTS.safetensors", "the file to write"};
constexpr Option kEpochs{"--epochs", "N", "default: until the loss stops improving"};
constexpr Option kSeed{"--seed", "N", "for first weights, shuffling and dropout (default 0)"};
constexpr Option kNoShuffle{"--no-shuffle", "", "take the samples in their own order"};
constexpr Option kOptimizer{"--optimizer", "sgd|adam|adamw", "default: adam"};
constexpr Option kRate{"--lr", "X", "the learning rate (default 0.001)"};
constexpr Option kMomentum{"--momentum", "X", "for sgd (default 0)"};
constexpr Option kWeightDecay{"--weight-decay", "X",
                              "an L2 penalty (default 0), or adamw's decay (default 0.01)"};
constexpr Option kL1{"--l1", "X", "an L1 penalty (default 0)"};
constexpr Option kSchedule{"--schedule", "constant|step|cosine",
                           "how the rate falls over --epochs (default: constant)"};
constexpr Option kClip{"--clip", "X", "the largest norm of all gradients together"};
constexpr Option kAugment{"--augment", "LIST", "any of crop,flip,rotate,color"};
constexpr Option kPlot{"--plot", "CURVES.svg", "draw the loss over the epochs"};

/// Settings that are not an option's value.
constexpr const char* kGiven = "given";
constexpr const char* kAbsent = "absent";

constexpr int64_t kMaxEpochs = 1'000'000'000;
constexpr double kMaxNumber = 1e38;

RunPlan planOf(const Arguments& arguments) {
  using enum RateSchedule;
  RunPlan plan{.files = {arguments.required(kOutput), arguments.has(kResume)},
               .plotPath = arguments.text(kPlot),
               .epochs = arguments.integer(kEpochs, 1, kMaxEpochs),
               .schedule =
                   arguments
                       .choice<RateSchedule>(
                           kSchedule, {{"constant", Constant}, {"step", Step}, {"cosine", Cosine}})
                       .value_or(Constant),
               .seed = seedOf(arguments),
               .shuffle = !arguments.has(kNoShuffle)};
  requireExtension(kOutput.flag, plan.files.result.weights, ".safetensors");
  if (plan.plotPath)
    requireExtension(kPlot.flag, *plan.plotPath, ".svg");
  if (plan.schedule != Constant && !plan.epochs)
    failUsage("--schedule {} needs --epochs", *arguments.text(kSchedule));
  return plan;
}

std::optional<data::Augmentations> augmentationsOf(const Arguments& arguments) {
  const auto list = arguments.text(kAugment);
  if (!list)
    return std::nullopt;
  const auto augmentations = data::parseAugmentations(*list);
  if (!augmentations)
    failUsage("--augment takes {}, not '{}'", kAugment.help, *list);
  return augmentations;
}

std::optional<double> heldOutShare(const Arguments& arguments) {
  const std::vector<std::string> values = arguments.all(kValidate);
  if (values.size() != 1)
    return std::nullopt;
  double share = 0;
  const char* end = values[0].data() + values[0].size();
  if (std::from_chars(values[0].data(), end, share).ptr != end)
    return std::nullopt;
  if (share > 0 && share < 1)
    return share;
  if (!isPath(values[0]))
    failUsage("--validate takes a path or a fraction between 0 and 1, not '{}'", values[0]);
  return std::nullopt;
}

} // namespace

std::vector<Option> trainOptions() {
  return withModelOptions(withDeviceOptions(
      {kData,    kLabels,    kColumns,   kEncoding, kOutput,   kWeights,        kEpochs, kBatchSize,
       kSeed,    kNoShuffle, kOptimizer, kRate,     kMomentum, kWeightDecay,    kL1,     kSchedule,
       kClip,    kAugment,   kFreeze,    kReset,    kValidate, kValidateLabels, kResume, kPlot,
       kThreads, kJson}));
}

std::map<std::string, std::vector<std::string>> optionsToRemember(const Arguments& arguments) {
  std::map<std::string, std::vector<std::string>> options;
  std::vector<Option> remembered{kLabels, kColumns,  kEncoding,       kEpochs,
                                 kFreeze, kValidate, kValidateLabels, Option{"--precision"}};
  std::ranges::copy(kOptionsOfModel, std::back_inserter(remembered));
  for (const Option& option : remembered)
    if (arguments.has(option))
      options.emplace(option.flag, arguments.all(option));
  return options;
}

Arguments withResumedOptions(const Arguments& given) {
  const RunFiles files(given.required(kOutput), given.has(kResume));
  if (!files.resumes)
    return given;
  auto [run, optimizer] = SavedState(files.progress.checkpoint());
  if (optimizer != "sgd")
    run.settings.erase(std::string(kMomentum.flag));
  run.settings.emplace(kOptimizer.flag, optimizer);

  Arguments::Values values;
  for (const Option& option : trainOptions()) {
    const std::string flag(option.flag);
    const std::string setting = run.settings.contains(flag) ? run.settings[flag] : kAbsent;
    if (given.has(option))
      values[option.flag] = given.all(option);
    else if (run.options.contains(flag))
      values[option.flag] = run.options[flag];
    else if (setting != kAbsent && (setting != kGiven || option.valueName.empty()))
      values[option.flag] = {setting};
  }
  return {given.model(), std::move(values)};
}

nnc_optimizer optimizerOf(const Arguments& arguments) {
  nnc_optimizer optimizer = nnc_optimizer_defaults(
      arguments
          .choice<int>(kOptimizer, {{"sgd", NNC_SGD}, {"adam", NNC_ADAM}, {"adamw", NNC_ADAMW}})
          .value_or(NNC_ADAM));
  const auto number = [&](const Option& option, double otherwise) {
    return arguments.number(option, 0, kMaxNumber).value_or(otherwise);
  };
  optimizer.learning_rate = number(kRate, optimizer.learning_rate);
  optimizer.weight_decay = number(kWeightDecay, optimizer.weight_decay);
  optimizer.l1 = number(kL1, 0);
  optimizer.clip = number(kClip, 0);
  const double momentum = arguments.number(kMomentum, 0, 1).value_or(0);
  if (optimizer.kind == NNC_SGD)
    optimizer.momentum = momentum;
  else if (momentum != 0)
    failUsage("--momentum needs --optimizer sgd; {} has its own", runtime::nameOf(optimizer));
  return optimizer;
}

uint64_t seedOf(const Arguments& arguments) {
  return static_cast<uint64_t>(arguments.integer(kSeed, 0, INT64_MAX).value_or(0));
}

TrainSettings::TrainSettings(const Arguments& arguments)
    : plan(planOf(arguments)), optimizer(optimizerOf(arguments)),
      augmentations(augmentationsOf(arguments)), heldOut(heldOutShare(arguments)) {
  arguments.required(kData);
  if (arguments.has(kValidateLabels) && (!arguments.has(kValidate) || heldOut))
    failUsage("--validate-labels needs --validate PATH");
  plan.learningRate = optimizer.learning_rate;

  const auto describe = [&](const Option& option, const auto& value) {
    described[std::string(option.flag)] = fmt::to_string(value);
  };
  const auto given = [&](const Option& option) { return arguments.has(option) ? kGiven : kAbsent; };
  // A run at a constant rate can be made longer or shorter.
  describe(kEpochs,
           plan.schedule == RateSchedule::Constant ? given(kEpochs) : std::to_string(*plan.epochs));
  describe(kSchedule, arguments.text(kSchedule).value_or("constant"));
  describe(kSeed, plan.seed);
  describe(kNoShuffle, given(kNoShuffle));
  describe(kRate, optimizer.learning_rate);
  describe(kMomentum, optimizer.momentum);
  describe(kWeightDecay, optimizer.weight_decay);
  describe(kL1, optimizer.l1);
  describe(kClip, optimizer.clip);
  describe(kAugment, arguments.text(kAugment).value_or(kAbsent));
  describe(kValidate, heldOut ? fmt::to_string(*heldOut) : given(kValidate));
}

} // namespace nnc
