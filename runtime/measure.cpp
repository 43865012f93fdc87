#include "runtime/measure.h"

#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/weights_file.h"

#include <algorithm>
#include <cmath>

namespace nnc::runtime {
namespace {

/// Turns a stream of samples into the values of one parameter.
class Estimator {
public:
  Estimator(const nnc_parameter& parameter, size_t batch, uint64_t seed)
      : parameter_(parameter), random_(Random(seed).split(parameter.tensor.name)),
        rows_(choosesSamples() ? static_cast<size_t>(parameter.tensor.shape[0]) : 1),
        width_(parameter.tensor.size / rows_), probed_(batch * width_),
        values_(parameter.tensor.size), squares_(width_), counts_(width_) {}

  const nnc_parameter& parameter() const { return parameter_; }
  /// Where the probe writes a batch.
  float* buffer() { return probed_.data(); }

  void consume(size_t count) {
    for (const float* sample = buffer(); count-- > 0; sample += width_) {
      ++seen_;
      if (choosesSamples())
        offerToReservoir(sample);
      else
        addToMoments(sample);
    }
  }

  std::vector<float> result() const {
    if (seen_ == 0)
      raise(NNC_ERROR_ARGUMENT, "there are no samples to measure '", parameter_.tensor.name,
            "' on");
    // With fewer samples than rows, the samples repeat.
    const size_t filled = std::min(seen_, rows_) * width_;
    std::vector<float> values(values_.size());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = parameter_.init == NNC_INIT_DATA_SPREAD ? spread(i)
                                                          : static_cast<float>(values_[i % filled]);
    return values;
  }

private:
  bool choosesSamples() const { return parameter_.init == NNC_INIT_DATA_SAMPLES; }

  void offerToReservoir(const float* sample) {
    const size_t row = seen_ <= rows_ ? seen_ - 1 : random_.below(seen_);
    if (row < rows_)
      std::copy_n(sample, width_, &values_[row * width_]);
  }

  /// Welford's update, which stays accurate when the mean dwarfs the spread.
  void addToMoments(const float* sample) {
    for (size_t i = 0; i < width_; ++i) {
      // A mean is that of the values that are there, which is what `impute` fills in.
      if (std::isnan(sample[i]) && parameter_.init == NNC_INIT_DATA_MEAN)
        continue;
      const double weight = 1 / ++counts_[i];
      const double deviation = sample[i] - values_[i];
      values_[i] += deviation * weight;
      squares_[i] += deviation * (sample[i] - values_[i]);
    }
  }

  /// A constant feature gets 1, since the net divides by it.
  float spread(size_t feature) const {
    const auto value =
        static_cast<float>(std::sqrt(squares_[feature] / static_cast<double>(seen_)));
    return value < std::numeric_limits<float>::min() ? 1 : value;
  }

  const nnc_parameter& parameter_;
  Random random_;
  size_t rows_;
  size_t width_;
  size_t seen_ = 0;
  std::vector<float> probed_;
  /// The means, or the chosen samples.
  std::vector<double> values_;
  std::vector<double> squares_;
  std::vector<double> counts_;
};

/// Passes the inputs and labels, which in a model with probes all have the batch first.
void passSamplesFrom(size_t first, const nnc_any_batch& batch, const nnc_model& model,
                     Executor& executor) {
  const auto pass = [&](const void* tensor, int32_t type, const nnc_shape& sample) {
    executor.pass(
        {static_cast<const char*>(tensor) + first * sample.size * elementType(type).bytes});
  };
  for (size_t i = 0; i < model.input_count; ++i)
    pass(batch.inputs[i], model.inputs[i].type, inputShape(model, i, 1, batch.sizes));
  for (size_t i = 0; i < model.training->label_count; ++i)
    pass(batch.labels[i], model.training->labels[i].tensor.type,
         labelShape(model, i, 1, batch.sizes));
}

/// One pass over the data, with an estimator for each of the model's probes.
std::vector<Estimator> estimate(const nnc_model& model, const BatchSource& source, uint64_t seed,
                                Executor& executor, const float* block) {
  const nnc_training& training = *model.training;
  std::vector<Estimator> estimators;
  for (const nnc_parameter& parameter : parametersOf(model))
    if (isMeasuredOnData(parameter))
      estimators.emplace_back(parameter, training.batch, seed);

  source([&](const nnc_any_batch& batch) {
    for (size_t first = 0; first < batch.count; first += training.batch) {
      const size_t count = std::min(training.batch, batch.count - first);
      executor.pass({block});
      passSamplesFrom(first, batch, model, executor);
      for (Estimator& estimator : estimators)
        executor.pass({estimator.buffer()});
      executor.passSizes(batch.sizes).call(training.probe, count);
      for (Estimator& estimator : estimators)
        estimator.consume(count);
    }
  });
  return estimators;
}

} // namespace

bool isMeasuredOnData(const nnc_parameter& parameter) {
  return parameter.init == NNC_INIT_DATA_MEAN || parameter.init == NNC_INIT_DATA_SPREAD ||
         parameter.init == NNC_INIT_DATA_SAMPLES;
}

void measureParameters(const nnc_model& model, const std::vector<const nnc_parameter*>& wanted,
                       const BatchSource& source, uint64_t seed, Executor& executor, float* block) {
  // One measured layer may feed another, as in `standardize |> rbf`. Each pass settles at least one
  // more of them. Until then a value may overflow, so it is kept only if it is finite.
  const char* notFinite = nullptr;
  bool changed = true;
  for (size_t pass = 0; changed && pass < wanted.size(); ++pass) {
    changed = false;
    notFinite = nullptr;
    for (const Estimator& estimator : estimate(model, source, seed, executor, block)) {
      const nnc_parameter& parameter = estimator.parameter();
      if (std::ranges::find(wanted, &parameter) == wanted.end())
        continue;
      const std::vector<float> values = estimator.result();
      if (!allFinite(values)) {
        notFinite = parameter.tensor.name;
      } else if (!std::equal(values.begin(), values.end(), block + parameter.offset)) {
        std::ranges::copy(values, block + parameter.offset);
        changed = true;
      }
    }
  }
  if (notFinite != nullptr)
    raise(NNC_ERROR_NOT_FINITE, "'", notFinite, "' is measured on values that are not finite");
}

} // namespace nnc::runtime
