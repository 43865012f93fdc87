#pragma once

#include "schedule/lanes.h"

namespace nnc {

/// For each axis, the tile size at which small divisions and the indices of transform matrices
/// become constants.
Dims granulesOf(Value root, const Dims& extents);

/// The size of a register tile along each axis of a stage that is not a matrix product.
/// `order` lists the axes from the outermost loop to the innermost.
Dims tileShape(Value root, const Axes& order, const Lanes& lanes, const Dims& extents,
               const Target& target);

} // namespace nnc
