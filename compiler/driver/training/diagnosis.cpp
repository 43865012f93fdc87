#include "driver/training/diagnosis.h"

#include "data/loader.h"
#include "driver/report.h"
#include "graph/rewrite.h"
#include "passes/specialize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

/// The share by which a loss must be less than a constant's, to be more than noise.
constexpr double kMargin = 1e-3;

bool hasLayer(const Graph& model, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(model.nodes(), [&](Value node) {
    return std::ranges::find(kinds, node->origin.kind) != kinds.end();
  });
}

struct ConstantComparison {
  const Evaluation& evaluation;
  const Graph& model;

  bool operator()(const ClassScore& score) const {
    if (score.accuracy() > score.constantAccuracy() || score.accuracy() == 1)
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

Extreme findExtreme(const void* tensor, size_t samples, size_t width) {
  const std::span values(static_cast<const float*>(tensor), samples * width);
  const auto largest = std::ranges::max_element(values, {}, [](float x) { return std::abs(x); });
  return {*largest, static_cast<size_t>(largest - values.begin()) % width};
}

std::string describeValue(const data::Dataset& data, const nnc_tensor& input, size_t index) {
  const auto columns = data.names().columns.find(input.name);
  if (columns == data.names().columns.end())
    return fmt::format("the input '{}'", printable(input.name));
  return fmt::format("the column '{}'", printable(data::valueNames(columns->second).at(index)));
}

} // namespace

bool beatsConstantAnswer(const Evaluation& evaluation, const Graph& model) {
  return std::ranges::any_of(evaluation.scores, [&](const OutputScore& each) {
    return std::visit(ConstantComparison{evaluation, model}, each.score);
  });
}

std::optional<std::string> findBadScale(const Graph& model, const data::Dataset& data) {
  constexpr size_t kSamples = 64;
  data::Loader loader(data, kSamples);
  const data::Batch& batch = *loader.next();
  auto tensor = batch.tensors().begin();

  std::vector<std::string> faults;
  for (const nnc_tensor& input : data.inputs()) {
    const void* values = *tensor++;
    if (input.type != NNC_FLOAT32)
      continue;
    const Extreme extreme = findExtreme(values, batch.count(), input.size);
    if (extreme.isLarge() && !hasLayer(model, {"standardize", "normalize"}))
      faults.push_back(fmt::format("{} reaches {:g}, so start the net with `standardize`",
                                   describeValue(data, input, extreme.index), extreme.value));
  }
  for (const nnc_label& label : data.labels()) {
    const void* values = *tensor++;
    if (label.kind != NNC_LABEL_VALUES || hasLayer(model, {"unstandardize"}))
      continue;
    if (const Extreme extreme = findExtreme(values, batch.count(), label.tensor.size);
        extreme.isLarge())
      faults.push_back(
          fmt::format("the labels reach {:g}, so end the net with `unstandardize`", extreme.value));
  }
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
