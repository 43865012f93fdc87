#pragma once

#include "driver/training/schedule.h"

#include <map>
#include <string>
#include <vector>

namespace nnc {

struct EpochRecord {
  /// Counted from 1.
  int64_t epoch = 0;
  double loss = 0;
  /// These two are zero in a run that does not measure them.
  double validationLoss = 0;
  double validationAccuracy = 0;
};

/// Where a run stands. With the trainer's own state, this is all that decides how it goes on.
struct RunState {
  /// What must be the same when the run is resumed, by the name that the user knows it by.
  std::map<std::string, std::string> settings;
  /// By flag, what was given for the options that `settings` has no values of.
  std::map<std::string, std::vector<std::string>> options;

  int64_t epochsDone = 0;
  /// Of the current epoch.
  size_t samplesDone = 0;
  double lossSum = 0;

  PlateauWatch plateau;
  /// The epoch whose weights are the result so far.
  EpochRecord kept;
  /// For the plot; thinned out in long runs.
  std::vector<EpochRecord> history;
  /// Whether the run has ended no better than a constant answer.
  bool isUseless = false;
};

std::string encodeRunState(const RunState& state);
/// `checkpoint` is named in errors.
RunState decodeRunState(const std::string& text, const std::string& checkpoint);

/// What a checkpoint says of its run, without its tensors.
struct SavedState {
  explicit SavedState(const std::string& checkpoint);

  RunState run;
  std::string optimizer;
};

} // namespace nnc
