#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Gives the operands of each I32 contraction of small whole numbers the types that the target's
/// fastest instruction takes. Where that needs an offset, as for a zero point, the sums of the
/// weights take it out again. A tensor that is narrowed is stored only in that form.
///
/// A product that no such instruction suits, such as a depthwise convolution, is computed in
/// float32 if all its sums are exact there.
Graph chooseIntegerOperands(const Graph& graph, const PassContext& context);

} // namespace nnc
