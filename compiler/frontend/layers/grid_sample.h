#pragma once

#include "graph/graph.h"

/// PyTorch's `grid_sample` and `affine_grid`, for any number of spatial axes. A grid is
/// [N, space..., coordinates]. Coordinates run from -1 to 1, and the first is along the last axis.
namespace nnc {

struct GridSampling {
  enum class Interpolation { Nearest, Linear, Cubic };
  /// What lies outside the input.
  enum class Outside { Zeros, Border, Reflection };

  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Outside::Zeros;
  /// Whether -1 and 1 are the centres of the outermost elements, or their outer edges.
  bool alignCorners = false;
};

/// `x` is [N, C, space...].
Value gridSample(Value x, Value grid, const GridSampling& sampling);

/// The grid that `matrices`, each of n rows and n + 1 columns, make of a regular one over `space`.
Value affineGrid(Value matrices, const Shape& space, bool alignCorners);

} // namespace nnc
