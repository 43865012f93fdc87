#pragma once

#include "passes/pipeline.h"

namespace nnc {

/// Takes the scales out of a product of dequantised tensors, which leaves an I32 contraction:
///
///     contract(a * s, w * t)  ->  cast<f32>(contract(cast<i32>(a), cast<i32>(w))) * (s * t)
///
/// The scales must be the same for all terms of a sum, and no sum may be able to overflow. Where a
/// tensor is quantised and then dequantised, its zero point and its 8-bit type are dropped.
Graph useIntegerProducts(const Graph& graph, const PassContext& context);

} // namespace nnc
