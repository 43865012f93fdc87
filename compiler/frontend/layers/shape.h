#pragma once

#include "frontend/layers/window.h"
#include "graph/graph.h"

#include <functional>
#include <map>

namespace nnc {

/// The most elements that a layer may put in a table of constants.
inline constexpr int64_t kMaxTableSize = int64_t{1} << 24;

/// Throws UserError if a table of this shape is past the limit.
void checkTable(const Dims& shape);

/// Room for a table within the limit, filled with zeros.
std::vector<double> newTable(const Dims& shape);

/// Merges all axes but the first.
Value flatten(Value x);

/// Pads the last `padding.size()` axes. A negative amount crops.
Value pad(Value x, const std::vector<Padding>& padding, double fill = 0);

/// Repeats each element `scales[i]` times along the i-th of the last `scales.size()` axes.
Value upsampleNearest(Value x, const Dims& scales);

/// Interpolates along the same axes, as PyTorch does with `align_corners=False`.
Value upsampleLinear(Value x, const Dims& scales);

/// The weights of some elements of an axis, by index.
using Taps = std::map<int64_t, double>;

/// Replaces one axis by `extent` weighted sums over it. An element of weight zero is not read.
Value resample(Value x, size_t axis, int64_t extent, const std::function<Taps(int64_t)>& tapsOf);

/// Gives a vector the shape that broadcasts along axis 1 of `x`. Throws UserError unless it has
/// one element for each channel.
Value perChannel(Value vector, Value x);

/// A constant that varies along one axis of `x`, and broadcasts along the others.
Value constantAlong(Value x, size_t axis, std::vector<double> values);

} // namespace nnc
