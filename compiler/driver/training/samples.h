#pragma once

#include "driver/training/train_options.h"

namespace nnc {

struct Samples {
  data::Dataset training;
  std::optional<data::Dataset> validation;
};

/// What --data, --labels and --validate name. `names` are those that came with the weights.
Samples openSamples(const Arguments& arguments, const TrainSettings& settings,
                    const nnc_model& model, data::Names names);

} // namespace nnc
