#include "driver/training/diagnosis.h"

#include "data/loader.h"
#include "driver/report.h"
#include "frontend/layers/labels.h"
#include "graph/rewrite.h"
#include "passes/specialize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

/// The share by which a loss must be less than a constant's, to be more than noise.
constexpr double kMargin = 1e-3;

/// By how much the classes' mean recall must exceed a constant's, likewise.
constexpr double kRecallMargin = 0.1;

struct ConstantComparison {
  const Evaluation& evaluation;
  const Graph& model;

  bool operator()(const ClassScore& score) const {
    if (score.accuracy() > score.constantAccuracy() || score.accuracy() == 1)
      return true;
    // Class weights trade accuracy for finding the rare classes.
    if (score.meanOverClasses(&ClassScore::recall) > score.constantMeanRecall() + kRecallMargin)
      return true;
    // When a class is rare, good probabilities may still never favour it.
    return hasLayer(model, {"cross_entropy", "binary_cross_entropy"}) &&
           evaluation.loss < (1 - kMargin) * score.constantCrossEntropy();
  }

  bool operator()(const ValueScore& score) const {
    if (score.rSquared() > kMargin || !score.labelsVary())
      return true;
    // A robust fit ignores the outliers that dominate the squared error.
    return hasLayer(model, {"mae", "huber"}) && score.beatsMeanAbsolutely();
  }
};

struct Extreme {
  float value = 0;
  /// Within its sample.
  size_t index = 0;

  bool isLarge() const { return std::abs(value) > 30; }
};

/// For each input and then each label of `data`, if it is float32.
std::vector<Extreme> findExtremes(const data::Dataset& data) {
  constexpr size_t kBatchSize = 64;
  std::vector<nnc_tensor> tensors(data.inputs().begin(), data.inputs().end());
  for (const nnc_label& label : data.labels())
    tensors.push_back(label.tensor);
  std::vector<Extreme> extremes(tensors.size());
  data::Loader loader(data, kBatchSize);
  while (const data::Batch* batch = loader.next())
    for (size_t tensor = 0; tensor < tensors.size(); ++tensor) {
      const size_t width = tensors[tensor].type == NNC_FLOAT32 ? tensors[tensor].size : 0;
      const auto* values = static_cast<const float*>(batch->tensors()[tensor]);
      for (size_t i = 0; i < batch->count() * width; ++i)
        if (std::abs(values[i]) > std::abs(extremes[tensor].value))
          extremes[tensor] = {values[i], i % width};
    }
  return extremes;
}

std::string describeValue(const data::Dataset& data, const nnc_tensor& input, size_t index) {
  const auto columns = data.names().columns.find(input.name);
  if (columns == data.names().columns.end())
    return fmt::format("the input '{}'", printable(input.name));
  return fmt::format("the column '{}'", printable(data::valueNames(columns->second).at(index)));
}

} // namespace

bool hasLayer(const Graph& model, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(model.nodes(), [&](Value node) {
    return std::ranges::find(kinds, node->origin.kind) != kinds.end();
  });
}

bool beatsConstantAnswer(const Evaluation& evaluation, const Graph& model) {
  // A loss of the user's own need not bring the outputs near the labels.
  return hasLayer(model, {kOwnLoss}) ||
         std::ranges::any_of(evaluation.scores, [&](const OutputScore& each) {
           return std::visit(ConstantComparison{evaluation, model}, each.score);
         });
}

std::optional<std::string> findBadScale(const Graph& model, const data::Dataset& data) {
  const std::vector<Extreme> extremes = findExtremes(data);
  auto next = extremes.begin();

  std::vector<std::string> faults;
  for (const nnc_tensor& input : data.inputs())
    if (const Extreme extreme = *next++;
        extreme.isLarge() && !hasLayer(model, {"standardize", "normalize"}))
      faults.push_back(fmt::format("{} reaches {}, so start the net with `standardize`",
                                   describeValue(data, input, extreme.index), extreme.value));
  for (const nnc_label& label : data.labels())
    if (const Extreme extreme = *next++;
        extreme.isLarge() && label.kind == NNC_LABEL_VALUES && !hasLayer(model, {"unstandardize"}))
      faults.push_back(
          fmt::format("the labels reach {}, so end the net with `unstandardize`", extreme.value));
  if (faults.empty())
    return std::nullopt;
  return fmt::format("{}", fmt::join(faults, "; "));
}

bool needsSeveralSamples(const Graph& model, const std::vector<std::string>& frozen) {
  const Graph training = forTraining(withFrozen(model, {frozen.begin(), frozen.end()}));
  const Graph statistics = pruned(training, training.resultsOf(Result::Role::Update));
  return std::ranges::any_of(statistics.nodes(), [](Value node) {
    const Shape& summed = node->reduction;
    return productOf(summed) == kBatch;
  });
}

} // namespace nnc
