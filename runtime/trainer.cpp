#include "runtime/trainer.h"

#include "runtime/error.h"
#include "runtime/initialize.h"
#include "runtime/optimizer.h"
#include "runtime/random.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnc::runtime {
namespace {

const nnc_training& trainingOf(const nnc_model& model) {
  checkVersion(model);
  if (model.training == nullptr)
    raise(NNC_ERROR_ARGUMENT, model.name, " was compiled without --train");
  return *model.training;
}

template <typename T, typename Allowed, typename... Rule>
void checkEach(const void* data, size_t size, size_t count, Allowed allowed, const Rule&... rule) {
  const std::span values(static_cast<const T*>(data), size);
  const auto wrong = std::ranges::find_if_not(values, allowed);
  if (wrong != values.end())
    raise(NNC_ERROR_LABEL, "sample ", (wrong - values.begin()) / (size / count),
          " of the batch has the label ", *wrong, "; ", rule...);
}

void checkLabels(const nnc_model& model, size_t index, const nnc_any_batch& batch) {
  const nnc_label& label = model.training->labels[index];
  const void* data = batch.labels[index];
  const size_t count = batch.count;
  const size_t size = count * labelShape(model, index, 1, batch.sizes).size;
  if (label.kind == NNC_LABEL_CLASS) {
    const int64_t classes = outputShape(model, label.output, 1, batch.sizes).dims[1];
    checkEach<int32_t>(
        data, size, count, [&](int32_t x) { return x >= 0 && x < classes; },
        "the classes are 0 to ", classes - 1);
  } else if (label.kind == NNC_LABEL_BINARY) {
    checkEach<float>(
        data, size, count, [](float x) { return x == -1 || (x >= 0 && x <= 1); },
        "binary labels lie from 0 to 1, or are -1 and 1");
  } else {
    checkEach<float>(
        data, size, count, [](float x) { return std::isfinite(x); }, "labels must be finite");
  }
}

/// Whether it has no values until it is measured or loaded.
bool startsUnset(const nnc_parameter& parameter) {
  return parameter.values == nullptr &&
         (isMeasuredOnData(parameter) || parameter.init == NNC_INIT_GIVEN);
}

} // namespace

Trainer::Trainer(const nnc_model& model, const nnc_optimizer& optimizer, uint64_t seed,
                 const nnc_pool* pool)
    : model_(model), training_(trainingOf(model)), optimizer_(optimizer), executor_(model, pool),
      gradients_(Buffer::ofFloats(training_.trainable_size)),
      savedStatistics_(training_.statistics_size), statistics_(training_.statistics_size) {
  checkOptimizer(optimizer);
  constexpr size_t kMostFixedArguments = 6;
  for (const nnc_function* function : {&training_.gradients, &training_.gradient_norm, &update()})
    executor_.reserve(*function, kMostFixedArguments + model.input_count + training_.label_count);
  if (model.gpu != nullptr)
    queue_.emplace(model, executor_.gpu());

  std::vector<const nnc_parameter*> unset;
  for (const nnc_parameter& parameter : parametersOf(model))
    if (startsUnset(parameter))
      unset.push_back(&parameter);
  adopt(freshState(initialParameters(model, seed), {}, seed), std::move(unset));
}

Trainer::State Trainer::freshState(Buffer parameters, Metadata metadata, uint64_t seed) const {
  State state{Mirror(std::move(parameters)), {}, std::move(metadata), seed};
  state.moments.resize(optimizer_.kind == NNC_SGD ? 1 : 2);
  for (Mirror& moment : state.moments)
    moment = Mirror(Buffer::ofFloats(training_.trainable_size));
  return state;
}

void Trainer::adopt(State state, std::vector<const nnc_parameter*> unset) {
  while (queue_ && !queue_->isEmpty()) // These were steps of the state that is given up.
    queue_->pop();
  state_ = std::move(state);
  unset_ = std::move(unset);
  hasGradients_ = false;
  packedIsCurrent_ = false;
}

void Trainer::load(const std::string& path, std::span<const std::string> reset) {
  const Scopes scopes(reset.begin(), reset.end());
  auto [block, metadata] = readParameters(model_, path, scopes);
  std::vector<const nnc_parameter*> unset;
  for (const nnc_parameter& parameter : parametersOf(model_)) {
    if (!isWithin(parameter.tensor.name, scopes))
      continue;
    if (parameter.init == NNC_INIT_GIVEN && parameter.values == nullptr)
      raise(NNC_ERROR_ARGUMENT, model_.name, " has no rule to start '", parameter.tensor.name,
            "' afresh");
    initialize(parameter, state_.seed, block.floats());
    if (isMeasuredOnData(parameter))
      unset.push_back(&parameter);
  }
  adopt(freshState(std::move(block), std::move(metadata), state_.seed), std::move(unset));
}

void Trainer::measure(const BatchSource& source) {
  if (!std::ranges::all_of(unset_, [](auto* each) { return isMeasuredOnData(*each); }))
    requireParameters();
  const auto checkedSource = [&](const BatchVisitor& visit) {
    source([&](const nnc_any_batch& batch) {
      checkBatch(batch);
      visit(batch);
    });
  };
  packedIsCurrent_ = false;
  measureParameters(model_, unset_, checkedSource, state_.seed, executor_,
                    state_.parameters.change());
  unset_.clear();
}

void Trainer::requireParameters() const {
  for (const nnc_parameter* parameter : unset_)
    if (!isMeasuredOnData(*parameter))
      raise(NNC_ERROR_ARGUMENT, model_.name,
            " has no embedded weights; call nnc_trainer_load first");
  if (!unset_.empty())
    raise(NNC_ERROR_ARGUMENT, "'", unset_.front()->tensor.name,
          "' comes from the training data; call nnc_trainer_measure first");
}

void Trainer::checkBatch(const nnc_any_batch& batch) const {
  requireBuffers(batch.inputs, model_.input_count, "input");
  requireBuffers(batch.labels, training_.label_count, "label");
  for (size_t i = 0; i < training_.label_count; ++i)
    checkLabels(model_, i, batch);
}

void Trainer::checkCount(const nnc_any_batch& batch) const {
  if (batch.count == 0 || batch.count > training_.batch)
    raise(NNC_ERROR_COUNT, "a step of ", model_.name, " takes 1 to ", training_.batch,
          " samples, not ", batch.count);
  checkSizes(model_, batch.count, batch.sizes);
}

std::array<int32_t, 2> Trainer::dropoutArgument(size_t firstSample) const {
  return {static_cast<int32_t>(Random(state_.seed).split("dropout").split(state_.batches).bits()),
          static_cast<int32_t>(firstSample)};
}

void Trainer::requireFiniteLoss(float loss) {
  if (!std::isfinite(loss))
    raise(NNC_ERROR_NOT_FINITE, "the loss is ", std::isnan(loss) ? "NaN" : "infinite");
}

void Trainer::requireFinite(float loss) {
  requireFiniteLoss(loss);
  state_.parameters.readPart(training_.statistics_offset, statistics_);
  for (const nnc_parameter& each : parametersOf(model_))
    if (each.is_statistic != 0 &&
        !allFinite(std::span(statistics_)
                       .subspan(each.offset - training_.statistics_offset, each.tensor.size)))
      raise(NNC_ERROR_NOT_FINITE, "'", each.tensor.name, "' became NaN or infinite");
}

float Trainer::computeGradients(const nnc_any_batch& batch, size_t firstSample,
                                const nnc_listener* listener) {
  hasGradients_ = false;
  requireParameters();
  checkCount(batch);
  checkBatch(batch);

  state_.parameters.readPart(training_.statistics_offset, savedStatistics_);
  float loss = 0;
  const std::array dropout = dropoutArgument(firstSample);
  try {
    executor_.pass({state_.parameters, gradients_, &loss, dropout.data(), listener})
        .pass(batch.inputs, model_.input_count)
        .pass(batch.labels, training_.label_count)
        .passSizes(batch.sizes)
        .call(training_.gradients, batch.count);
    requireFinite(loss);
  } catch (const Error&) {
    state_.parameters.changePart(training_.statistics_offset, savedStatistics_);
    throw;
  }
  if (gradientsAreShared_)
    gradients_.change();
  finishBatch();
  return loss;
}

float* Trainer::gradients() {
  gradientsAreShared_ = true;
  return gradients_.change();
}

void Trainer::zeroGradients() {
  std::fill_n(gradients(), training_.trainable_size, 0.0F);
  finishBatch();
}

void Trainer::finishBatch() {
  ++state_.batches;
  hasGradients_ = true;
  packedIsCurrent_ = false;
}

std::span<float> Trainer::changeParameters() {
  packedIsCurrent_ = false;
  return {state_.parameters.change(), model_.parameters_size};
}

double Trainer::gradientNorm() {
  float sumOfSquares = 0;
  executor_.pass({gradients_, &sumOfSquares}).call(training_.gradient_norm);
  if (!std::isfinite(sumOfSquares))
    raise(NNC_ERROR_NOT_FINITE, "the norm of the gradients is NaN or infinite");
  return std::sqrt(sumOfSquares);
}

const nnc_function& Trainer::update() const {
  return optimizer_.kind == NNC_SGD ? training_.sgd : training_.adam;
}

void Trainer::applyGradients() {
  if (!hasGradients_)
    raise(NNC_ERROR_ARGUMENT, "there are no gradients to apply; compute them first");
  if (gradientsAreShared_)
    gradients_.change();
  const auto rates =
      ratesFor(optimizer_, state_.steps + 1, optimizer_.clip > 0 ? gradientNorm() : 0);
  executor_.pass({state_.parameters, gradients_, rates.data()});
  for (Mirror& moment : state_.moments)
    executor_.pass({moment});
  executor_.call(update());
  ++state_.steps;
  packedIsCurrent_ = false;
}

float Trainer::step(const nnc_any_batch& batch) {
  if (queue_ && !gradientsAreShared_)
    return stepOnGpu(batch);
  const float loss = computeGradients(batch);
  applyGradients();
  return loss;
}

void Trainer::setLearningRate(double rate) {
  nnc_optimizer changed = optimizer_;
  changed.learning_rate = rate;
  checkOptimizer(changed);
  optimizer_ = changed;
}

void Trainer::infer(const Inference& call) {
  requireParameters();
  if (packed_.bytes() == 0)
    packed_ = Mirror(Buffer(model_.packed_bytes));
  if (!packedIsCurrent_)
    executor_.pass({state_.parameters.read(), packed_}).call(model_.pack);
  packedIsCurrent_ = true;
  runtime::infer(executor_, model_, packed_, call);
}

void Trainer::save(const std::string& path) const {
  requireParameters();
  writeParameters(model_, state_.parameters.read(), state_.metadata, path);
}

} // namespace nnc::runtime
