#pragma once

#include "driver/command_line.h"
#include "driver/training/training_run.h"

/// The options of `nnc train`, and what they mean.
namespace nnc {

inline constexpr Option kFreeze{"--freeze", "GLOB",
                                "leave these layers as they are; !GLOB excludes", true};
inline constexpr Option kReset{"--reset", "GLOB", "start these layers afresh, despite --weights",
                               true};
inline constexpr Option kValidate{"--validate", "PATH|FRACTION",
                                  "samples to score after each epoch, or a share to hold out",
                                  true};
inline constexpr Option kValidateLabels{"--validate-labels", "FILE",
                                        "the labels for --validate PATH, if it needs a file", true};
inline constexpr Option kResume{"--resume", "", "go on from the checkpoint beside -o"};
/// Those of `withModelOptions` that change what the model computes.
inline constexpr Option kOptionsOfModel[] = {{"--loss"}, {"--cut"}, {"--shape"}, {"--set"}};

std::vector<Option> trainOptions();

/// With --resume, adds the options that the checkpoint's run had and this call leaves out.
Arguments withResumedOptions(const Arguments& given);

/// See RunState::options.
std::map<std::string, std::vector<std::string>> optionsToRemember(const Arguments& arguments);

nnc_optimizer optimizerOf(const Arguments& arguments);
uint64_t seedOf(const Arguments& arguments);

/// What the options say by themselves, before any file is read.
struct TrainSettings {
  /// Throws UsageError for a wrong value or combination.
  explicit TrainSettings(const Arguments& arguments);

  RunPlan plan;
  nnc_optimizer optimizer;
  std::optional<data::Augmentations> augmentations;
  /// The share of the samples that is held out, if --validate gives one.
  std::optional<double> heldOut;
  /// See RunState::settings.
  std::map<std::string, std::string> described;
};

} // namespace nnc
