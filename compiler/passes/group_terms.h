#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Prepares each matrix product of narrow operands for the instruction that takes several terms at
/// once. One reduction variable `k` becomes `terms * k + t`, with `t` as the last variable, and the
/// panels of the second operand get that depth.
Graph groupTerms(const Graph& graph, const PassContext& context);

} // namespace nnc
