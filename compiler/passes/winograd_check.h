#pragma once

#include "passes/analysis.h"

/// Winograd's rounding errors are in proportion to all the inputs of a tile, and several times
/// those of a direct sum. They drown an output that is far smaller than those inputs suggest: one
/// beside an outlier, or one in which a large offset cancels. These are the parts of the check that
/// finds it.
namespace nnc {

/// `out[i] = sum over k of x[map(i, k)]^2`. The axes of `shape` that make no difference get
/// extent 1.
Value sumOfSquares(Value x, const IndexMap& map, Shape shape, const Shape& reduction);

/// The least square at which an output is trusted. `ofTile` adds up `terms` squares of the inputs
/// of the output's tile, and `ofWeights` those of its weights.
Value floorOf(Value ofTile, const Shape& terms, Value ofWeights);

/// What is added to each channel of the convolution, if anything. A bias can cancel an offset as
/// well as the weights can.
Value biasAfter(Value convolution, const Consumers& consumers,
                const std::vector<bool>& isInvariant);

} // namespace nnc
