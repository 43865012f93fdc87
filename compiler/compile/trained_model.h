#pragma once

#include "codegen/model_plan.h"
#include "compile/weights.h"
#include "graph/graph.h"
#include "runtime/safetensors.h"

#include <functional>

namespace nnc {

/// `loadParameters` for a model that has not been compiled.
runtime::Parameters loadModelParameters(const std::string& name, const Signature& signature,
                                        const std::optional<std::string>& weightsFile);

struct TrainedModel {
  /// That of inference. Each parameter has its values.
  Graph graph;
  /// What the weights file says about itself.
  runtime::Metadata metadata;
};

/// Takes a graph as loadModel returns it. Without a file, the model must carry its weights.
TrainedModel trainedModel(const Graph& model, const std::optional<std::string>& weightsFile);

using ParameterValues = std::shared_ptr<const std::vector<float>>;

/// The graph with the values that `valuesOf` gives for each parameter.
Graph withParameters(const Graph& graph, const std::function<ParameterValues(Value)>& valuesOf);

} // namespace nnc
