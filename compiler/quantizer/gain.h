#pragma once

#include "graph/graph.h"

namespace nnc {

/// Whether a contraction of activations with its operand `weights` is faster in 8-bit integers. The
/// answer does not depend on the CPU, so that a model is quantised the same way for all.
bool gainsFromInt8(Value product, size_t weights);

} // namespace nnc
