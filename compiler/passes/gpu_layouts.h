#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Chooses the axis order of each stored node so that neighbouring threads of a GPU touch
/// neighbouring addresses. Feature maps come out with their channels last. Where the operands of a
/// contraction disagree, it copies one of them.
Graph assignGpuLayouts(const Graph& graph, const PassContext& context);

} // namespace nnc
