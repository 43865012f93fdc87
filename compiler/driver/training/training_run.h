#pragma once

#include "data/augment.h"
#include "driver/cluster/cluster.h"
#include "driver/training/evaluator.h"
#include "driver/training/progress_bar.h"
#include "driver/training/resident_data.h"
#include "driver/training/run_files.h"
#include "driver/training/run_state.h"
#include "runtime/trainer.h"
#include "support/error.h"

namespace nnc {

struct RunPlan {
  RunFiles files;
  std::optional<std::string> plotPath;
  /// Absent for a run that goes on until the loss stops improving.
  std::optional<int64_t> epochs;
  double learningRate = 0;
  RateSchedule schedule = RateSchedule::Constant;
  uint64_t seed = 0;
  bool shuffle = true;
  /// Over all ranks.
  size_t batch = 0;
  /// The fewest samples that gradients can be computed on. A last batch with fewer is left out.
  size_t fewestSamples = 1;
};

struct RunData {
  const data::Dataset& training;
  const data::Augmenter* augmenter = nullptr;
  /// Both or neither.
  const data::Dataset* validation = nullptr;
  Evaluator* evaluator = nullptr;
};

/// A loss or a weight stopped being finite. The message says where, and what was kept.
class Diverged : public UserError {
public:
  using UserError::UserError;
};

/// The loop over epochs, with its reports and the files it writes. Every rank runs it, and the
/// leader does the reporting and writing.
class TrainingRun {
public:
  /// `kept` is the block that a checkpoint held with `state`, if any.
  TrainingRun(Cluster& cluster, runtime::Trainer& trainer, RunPlan plan, const RunData& data,
              RunState state, runtime::Buffer kept);

  /// Trains to the end and saves that as progress, for the caller to judge. On SIGINT or SIGTERM it
  /// saves, and lets the signal end the process.
  void run();
  void saveResult(bool isUseless);

  const RunState& state() const { return state_; }
  /// The weights that are written: the best by validation in an open-ended run, else the latest.
  const float* result() const;

private:
  using Clock = std::chrono::steady_clock;

  bool finished() const;
  bool keepsBest() const { return !plan_.epochs && data_.validation != nullptr; }
  double learningRate() const;
  std::vector<size_t> remainingSamples() const;

  void moveDataToGpu();
  /// Returns false if a signal cut it short.
  bool trainEpoch();
  /// Likewise, for a whole number of batches.
  bool trainOn(std::span<const size_t> samples, size_t batchSize);
  void validate(EpochRecord& record);
  void keep(const EpochRecord& record, bool willBeSaved);
  EpochRecord scoreEpoch();
  void finishEpoch();
  void report(const EpochRecord& record);
  void save(const SavedRun& files);
  void saveWeights(const float* parameters, const std::string& path);
  void savePlot() const;
  [[noreturn]] void failDiverged(std::string_view cause);

  Cluster& cluster_;
  runtime::Trainer& trainer_;
  RunPlan plan_;
  RunData data_;
  RunState state_;
  size_t samplesPerEpoch_;
  Patience patience_;
  /// The parameters after the epoch `state_.kept`, on the leader. Unless they are the best by
  /// validation, they are held only while the weights file lacks them.
  runtime::Buffer kept_;
  /// Null while the host prepares the batches.
  std::unique_ptr<ResidentData> resident_;
  bool keptAnEpoch_ = false;
  int stopSignal_ = 0;
  bool hasAccuracy_;
  ProgressBar progress_;
  Clock::time_point nextSave_;
};

/// 0 to `count` - 1, shuffled as `key` and `seed` decide.
std::vector<size_t> shuffledIndices(size_t count, uint64_t seed, uint64_t key);

} // namespace nnc
