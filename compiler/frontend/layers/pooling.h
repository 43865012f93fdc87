#pragma once

#include "frontend/layers/window.h"
#include "graph/graph.h"

/// `x` is [N, C, space...], and results keep that rank.
namespace nnc {

Value maxPool(Value x, const Window& window, Rounding rounding = Rounding::Down);

/// With `countPadding`, padding counts as zeros. What overhangs the padding never counts.
Value averagePool(Value x, const Window& window, Rounding rounding = Rounding::Down,
                  bool countPadding = true);

/// The `power`-norm of each window.
Value normPool(Value x, const Window& window, Rounding rounding, double power);

/// `size` has the result's spatial extents.
Value adaptiveAveragePool(Value x, const Dims& size);

Value globalAveragePool(Value x);
Value globalMaxPool(Value x);
Value globalNormPool(Value x, double power);

} // namespace nnc
