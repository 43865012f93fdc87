#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Takes out of each Scan's body costly work that does not depend on the state, and does it before
/// the loop: once, or for all steps at once. The product of a recurrent layer's input with its
/// weights so becomes one large product.
Graph hoistFromScans(const Graph& graph, const PassContext& context);

} // namespace nnc
