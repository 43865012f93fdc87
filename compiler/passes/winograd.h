#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Rewrites the convolutions for which the cost model expects a gain, so that they multiply less:
///
///     x --B--> V --+
///                  +--> M = contract(V, U) --A--> y
///     w --G--> U --+
///
/// B, G and A are small constant matrices, applied along each window axis to tiles of the image.
/// A strided convolution is first split by phase into one with stride 1 and more channels.
/// Each result is checked, and summed directly where Winograd's is too rough (see
/// winograd_check.h).
Graph useWinograd(const Graph& graph, const PassContext& context);

} // namespace nnc
