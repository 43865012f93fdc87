#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Moves scaling by weights into the contraction before it, which is how batch norm disappears:
///
///     (contract(x, w) + b - mean) * scale + shift  ->  contract(x, w * scale) + one bias
///
/// That needs weights that are packed ahead. It also moves the division of a softmax past a product
/// with fewer results, as in attention.
Graph foldScales(const Graph& graph, const PassContext& context);

} // namespace nnc
