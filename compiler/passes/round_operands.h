#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// For Precision::BF16, rounds both operands of each matrix product and convolution. Weights that
/// are packed ahead stay BF16, and so does the other operand if the target has an instruction for
/// that. The rest is widened again at once.
Graph roundOperands(const Graph& graph, const PassContext& context);

} // namespace nnc
