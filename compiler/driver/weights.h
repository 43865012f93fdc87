#pragma once

#include "codegen/model_plan.h"
#include "data/names.h"
#include "driver/command_line.h"
#include "runtime/weights_file.h"

namespace nnc {

/// Whether --weights is given, or the model carries a value for every parameter.
bool hasWeights(const Arguments& arguments, const Signature& signature);

/// Throws UsageError unless `hasWeights`.
void requireWeights(const Arguments& arguments, const Signature& signature);

/// From the file of --weights, or else the values that the model carries.
runtime::Parameters loadParameters(const Arguments& arguments, const nnc_model& model);

/// The class and column names that were saved with the weights.
data::Names namesIn(const runtime::Metadata& metadata);

/// Likewise, in the file of --weights, or else in an ONNX model that nnc exported.
data::Names namesOfWeights(const Arguments& arguments);

} // namespace nnc
