#include "driver/training/training_run.h"

#include "data/loader.h"
#include "driver/cluster/shared_step.h"
#include "driver/output_file.h"
#include "driver/pictures/plot.h"
#include "driver/printable.h"
#include "runtime/random.h"

#include <nnc/nnc.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <numeric>

namespace nnc {
namespace {

std::atomic<int> caughtSignal = 0;

void handleStopSignals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

/// True of every epoch below `dense`, then of every tenth below ten times that, and so on.
bool survivesThinning(int64_t epoch, int64_t dense) {
  while (epoch > dense && epoch % 10 == 0)
    epoch /= 10;
  return epoch <= dense;
}

size_t samplesPerEpoch(size_t samples, const RunPlan& plan) {
  const size_t rest = samples % plan.batch;
  return rest < plan.fewestSamples ? samples - rest : samples;
}

std::vector<size_t> allIndices(size_t count) {
  std::vector<size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

} // namespace

std::vector<size_t> shuffledIndices(size_t count, uint64_t seed, uint64_t key) {
  runtime::Random random = runtime::Random(seed).split("shuffle").split(key);
  std::vector<size_t> indices = allIndices(count);
  for (size_t left = count; left > 1; --left)
    std::swap(indices[left - 1], indices[random.below(left)]);
  return indices;
}

TrainingRun::TrainingRun(Cluster& cluster, runtime::Trainer& trainer, RunPlan plan,
                         const RunData& data, RunState state, runtime::Buffer kept)
    : cluster_(cluster), trainer_(trainer), plan_(std::move(plan)), data_(data),
      state_(std::move(state)), samplesPerEpoch_(samplesPerEpoch(data.training.size(), plan_)),
      patience_(trainer.parameters().size(), (samplesPerEpoch_ + plan_.batch - 1) / plan_.batch),
      kept_(std::move(kept)),
      hasAccuracy_(
          data.validation != nullptr &&
          std::ranges::any_of(data.training.labels(),
                              [](const nnc_label& x) { return x.kind != NNC_LABEL_VALUES; })),
      progress_(samplesPerEpoch_, plan_.epochs, cluster.leads()) {
  if (state_.epochsDone < 0 || state_.samplesDone > samplesPerEpoch_)
    fail("{} is damaged: it stands outside the data", plan_.files.progress.checkpoint());
  if (plan_.epochs && state_.epochsDone + (state_.samplesDone > 0 ? 1 : 0) > *plan_.epochs)
    fail("{} is already past --epochs {}", plan_.files.progress.checkpoint(), *plan_.epochs);
}

void TrainingRun::run() {
  state_.isUseless = false;
  handleStopSignals([](int signal) { caughtSignal = signal; });
  try {
    for (bool isFirst = true; !finished() && trainEpoch(); isFirst = false) {
      finishEpoch();
      // By now training and validation hold all the memory that they need.
      if (isFirst && !finished())
        moveDataToGpu();
    }
    resident_.reset();
    save(plan_.files.progress);
  } catch (const Error& error) {
    if (error.code() != NNC_ERROR_NOT_FINITE)
      throw;
    failDiverged(error.what());
  }
  handleStopSignals(SIG_DFL);
  if (!finished()) {
    progress_.printLine(fmt::format("interrupted in epoch {}; saved {}; add --resume to go on",
                                    state_.epochsDone + 1,
                                    printable(plan_.files.progress.weights)));
    // The launcher would answer the end of one rank by killing the leader, saved or not.
    cluster_.meet();
    std::raise(stopSignal_);
  }
  if (!plan_.epochs && !state_.plateau.converged())
    progress_.printLine("stopping although the loss is still falling; set a length with --epochs");
}

const float* TrainingRun::result() const {
  return keepsBest() && kept_.data() != nullptr ? kept_.floats() : trainer_.parameters().data();
}

bool TrainingRun::finished() const {
  return plan_.epochs ? state_.epochsDone >= *plan_.epochs : state_.plateau.finished();
}

double TrainingRun::learningRate() const {
  return plan_.learningRate * (plan_.epochs
                                   ? rateFactor(plan_.schedule, state_.epochsDone, *plan_.epochs)
                                   : state_.plateau.rateFactor());
}

std::vector<size_t> TrainingRun::remainingSamples() const {
  const size_t count = data_.training.size();
  std::vector<size_t> order =
      plan_.shuffle ? shuffledIndices(count, plan_.seed, state_.epochsDone + 1) : allIndices(count);
  order.resize(samplesPerEpoch_);
  order.erase(order.begin(), order.begin() + static_cast<ptrdiff_t>(state_.samplesDone));
  return order;
}

void TrainingRun::moveDataToGpu() {
  // The host augments samples, and ranks compute gradients by calls that take its memory.
  if (trainer_.model().gpu == nullptr || data_.augmenter != nullptr ||
      cluster_.transport() != nullptr)
    return;
  resident_ = ResidentData::ifItFits(data_.training, trainer_.model(), plan_.batch);
  if (resident_)
    progress_.printLine("the data set stays on the GPU from here on");
}

bool TrainingRun::trainEpoch() {
  progress_.startEpoch();
  trainer_.setLearningRate(learningRate());
  const std::vector<size_t> samples = remainingSamples();
  const size_t rest = samples.size() % plan_.batch;
  return trainOn(std::span(samples).first(samples.size() - rest), plan_.batch) &&
         (rest == 0 || trainOn(std::span(samples).last(rest), rest));
}

bool TrainingRun::trainOn(std::span<const size_t> samples, size_t batchSize) {
  const Share share = cluster_.shareOf(batchSize, plan_.fewestSamples);
  std::optional<data::Loader> loader;
  if (resident_)
    resident_->start(samples, batchSize);
  else
    loader.emplace(data_.training, share.pickFrom(samples), std::max<size_t>(share.count, 1),
                   data_.augmenter, state_.epochsDone);
  for (size_t done = 0; done < samples.size(); done += batchSize) {
    const nnc_any_batch part = resident_          ? resident_->next()
                               : share.count == 0 ? nnc_any_batch{}
                                                  : loader->next()->view();
    stopSignal_ = cluster_.meet(caughtSignal);
    if (stopSignal_ != 0)
      break;
    if (resident_)
      trainer_.queueStepOnDevice(part, resident_->stream());
    state_.lossSum +=
        resident_ ? trainer_.takeLossSum() : sharedStep(cluster_, trainer_, part, share);
    state_.samplesDone += batchSize;
    progress_.advance(batchSize, state_.epochsDone + 1, state_.samplesDone,
                      state_.lossSum / static_cast<double>(state_.samplesDone));
  }
  trainer_.finishSteps();
  state_.lossSum += trainer_.takeLossSum();
  return stopSignal_ == 0;
}

void TrainingRun::validate(EpochRecord& record) {
  // The running statistics that count are the leader's, since it saves them.
  cluster_.copyFromLeader(
      trainer_.changeParameters().subspan(trainer_.model().training->trainable_size));
  const Share share = cluster_.shareOf(data_.validation->size());
  std::array<double, 2> scores{};
  if (share.count > 0) {
    const Evaluation evaluation = data_.evaluator->evaluate(
        trainer_.parameters().data(),
        data_.validation->subset(share.pickFrom(allIndices(share.total))));
    scores = {share.fraction() * evaluation.loss,
              share.fraction() * evaluation.accuracy().value_or(0)};
  }
  cluster_.sum(scores);
  record.validationLoss = scores[0];
  record.validationAccuracy = scores[1];
  if (!std::isfinite(record.validationLoss))
    failDiverged("the validation loss is NaN or infinite");
}

EpochRecord TrainingRun::scoreEpoch() {
  if (!runtime::allFinite(trainer_.parameters()))
    failDiverged("the weights became NaN or infinite");
  EpochRecord record{state_.epochsDone + 1, state_.lossSum / static_cast<double>(samplesPerEpoch_)};
  if (data_.validation != nullptr)
    validate(record);
  return record;
}

void TrainingRun::keep(const EpochRecord& record, bool willBeSaved) {
  if (!cluster_.leads() || (keepsBest() && kept_.data() != nullptr &&
                            record.validationLoss >= state_.kept.validationLoss))
    return;
  state_.kept = record;
  keptAnEpoch_ = true;
  if (willBeSaved && !keepsBest()) {
    kept_ = {};
    return;
  }
  if (kept_.data() == nullptr)
    kept_ = runtime::Buffer::ofFloats(trainer_.parameters().size());
  std::ranges::copy(trainer_.parameters(), kept_.floats());
}

void TrainingRun::finishEpoch() {
  const EpochRecord record = scoreEpoch();
  report(record);
  if (!plan_.epochs)
    state_.plateau.addEpoch(data_.validation != nullptr ? record.validationLoss : record.loss,
                            patience_);
  if (survivesThinning(record.epoch, 200))
    state_.history.push_back(record);
  ++state_.epochsDone;
  state_.samplesDone = 0;
  state_.lossSum = 0;
  const bool savesNow = !finished() && Clock::now() >= nextSave_;
  keep(record, savesNow || finished());
  if (savesNow)
    save(plan_.files.progress);
}

void TrainingRun::report(const EpochRecord& record) {
  if (!plan_.epochs && !survivesThinning(record.epoch, 100))
    return;
  std::string line =
      fmt::format("{}: loss {:.6g}", progress_.describeEpoch(record.epoch), record.loss);
  if (data_.validation != nullptr)
    line += fmt::format(", validation loss {:.6g}", record.validationLoss);
  if (hasAccuracy_)
    line += fmt::format(", accuracy {:.2f}%", 100 * record.validationAccuracy);
  progress_.printLine(fmt::format("{}, lr {:.3g}, {:.0f} samples/s", line, learningRate(),
                                  progress_.samplesPerSecond()));
}

void TrainingRun::saveResult(bool isUseless) {
  state_.isUseless = isUseless;
  save(plan_.files.result);
  if (cluster_.leads())
    plan_.files.removeProgress();
}

void TrainingRun::save(const SavedRun& files) {
  if (!cluster_.leads())
    return;
  const Clock::time_point start = Clock::now();
  // The checkpoint goes first, because the weights can be written again from it.
  trainer_.saveCheckpoint(files.checkpoint(), encodeRunState(state_),
                          keepsBest() ? kept_.floats() : nullptr);
  saveWeights(result(), files.weights);
  // Epochs that take less time than their files would otherwise do little but wait for the disk.
  const Clock::time_point end = Clock::now();
  nextSave_ = end + std::min<Clock::duration>(20 * (end - start), std::chrono::seconds(1));
}

void TrainingRun::saveWeights(const float* parameters, const std::string& path) {
  runtime::writeParameters(trainer_.model(), parameters, trainer_.metadata(), path);
  if (plan_.plotPath && !state_.history.empty())
    savePlot();
}

void TrainingRun::savePlot() const {
  const auto curve = [&](const char* name, const char* color, double EpochRecord::* value) {
    Curve result{name, color};
    for (const EpochRecord& record : state_.history)
      result.points.push_back({static_cast<double>(record.epoch), record.*value});
    return result;
  };
  constexpr const char* kBlue = "#0072b2";
  constexpr const char* kOrange = "#d55e00";
  std::vector<Chart> charts{{"loss", {curve("training", kBlue, &EpochRecord::loss)}}};
  if (data_.validation != nullptr)
    charts[0].curves.push_back(curve("validation", kOrange, &EpochRecord::validationLoss));
  if (hasAccuracy_)
    charts.push_back(
        {"accuracy", {curve("validation", kOrange, &EpochRecord::validationAccuracy)}});
  writeFile(*plan_.plotPath, drawCharts(charts));
}

void TrainingRun::failDiverged(std::string_view cause) {
  const RunFiles& files = plan_.files;
  const bool savesKept = cluster_.leads() && kept_.data() != nullptr;
  if (savesKept)
    saveWeights(kept_.floats(), files.progress.weights);
  const bool hasSaved = savesKept || keptAnEpoch_;
  std::string outcome;
  if (!hasSaved || files.progress != files.result)
    outcome += fmt::format("; {} was left as it was", files.result.weights);
  if (hasSaved)
    outcome += fmt::format("; {} has the last good weights, from epoch {}", files.progress.weights,
                           state_.kept.epoch);
  throw Diverged(
      fmt::format("training stopped in epoch {}: {}{}", state_.epochsDone + 1, cause, outcome));
}

} // namespace nnc
