#pragma once

#include "codegen/model_plan.h"

namespace nnc {

/// The model with only its outputs and losses, and the updates and probes of the parameters that
/// those need. What `--cut` left behind is gone.
Graph livePart(const Graph& model);

/// Of a graph as loadModel returns it. Parameters named in `frozen` count as fixed.
Signature signatureOf(const Graph& model, const std::vector<std::string>& frozen = {});

/// Above this, a binary output answers with the positive class: halfway for an output that lies
/// between 0 and 1, and zero for a logit or a margin.
float thresholdOf(Value output);

} // namespace nnc
