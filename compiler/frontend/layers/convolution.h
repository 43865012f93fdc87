#pragma once

#include "frontend/layers/window.h"
#include "graph/graph.h"

/// `x` is [N, C, space...], and weights have PyTorch's shapes. A bias may be null. Like all layers,
/// these throw UserError when shapes do not fit.
namespace nnc {

/// Throws UserError unless both channel counts divide into `groups`.
void checkGroups(int64_t inChannels, int64_t outChannels, int64_t groups);

/// `weight` is [out, C / groups, kernel...] and `bias` is [out].
Value convolution(Value x, Value weight, Value bias, const Window& window, int64_t groups = 1);

/// The gradient of a convolution through `window` with respect to its input. `weight` is
/// [C, out / groups, kernel...]. Padding crops the result, so output padding is a smaller
/// `pad.after`, which may then be negative.
Value transposedConvolution(Value x, Value weight, Value bias, const Window& window,
                            int64_t groups = 1);

/// A convolution with weights of its own at each position. `weight` is
/// [out, positions..., C, kernel...] and `bias` is [out, positions...].
Value locallyConnected(Value x, Value weight, Value bias, const Window& window);

/// PyTorch's `fold`: adds each window's elements back where they lie in an input of that `space`.
/// `columns` is [N, C * kernel, windows].
Value foldWindows(Value columns, const Shape& space, const Window& window);

} // namespace nnc
