#pragma once

#include "codegen/model_plan.h"
#include "driver/training/train_options.h"

namespace nnc {

struct Samples {
  data::Dataset training;
  std::optional<data::Dataset> validation;
};

/// The files of --data and --labels, and then those of --validate if it names any.
std::vector<data::Request> sampleFiles(const Arguments& arguments, const TrainSettings& settings,
                                       const Graph& model);

/// Opens those, and holds out any share for validation. `names` came with the weights.
Samples openSamples(const Arguments& arguments, const TrainSettings& settings, const Graph& model,
                    data::Names names, bool classesAreLearned);

} // namespace nnc
