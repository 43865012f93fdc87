#pragma once

#include "codegen/model_plan.h"
#include "runtime/weights_file.h"

namespace nnc {

/// Whether the model has a value for every parameter.
bool carriesWeights(const Signature& signature);

/// From the file, or else the values that the model carries.
runtime::Parameters loadParameters(const nnc_model& model, const std::optional<std::string>& file);

/// Loads the weights, packs them on this machine, whatever the plan's target, and puts them into
/// the plan. A model that can be trained also starts from them.
void embedWeights(ModelPlan& plan, const std::optional<std::string>& file, int threads);

/// Drops the values that the model carries, so that they must be loaded at run time.
void leaveOutWeights(ModelPlan& plan);

} // namespace nnc
