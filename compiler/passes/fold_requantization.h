#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Shortens the arithmetic before each `round_within`. Its scale joins the scales and biases before
/// it, its bounds replace a ReLU, it vanishes if its operand is quantised that way already, and it
/// moves above reshapes and concatenations, so that the kernels before them store narrow elements.
Graph foldRequantization(const Graph& graph, const PassContext& context);

} // namespace nnc
