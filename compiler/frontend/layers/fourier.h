#pragma once

#include "graph/graph.h"

/// Discrete Fourier transforms. A signal's last axis holds a real part, or a real and an imaginary
/// part. A fixed length costs in proportion to n log n, and one that varies to its square.
namespace nnc {

/// The first `count` frequencies along `axis`, which are complex.
Value fourierTransform(Value signal, size_t axis, const Extent& count);

Value inverseFourierTransform(Value spectrum, size_t axis);

/// The real signal of `length` elements that has these frequencies, from 0 up.
Value inverseRealFourierTransform(Value spectrum, size_t axis, const Extent& length);

/// Replaces `axis` by two: frames that start `step` apart, and the `length` elements of each.
Value framesOf(Value signal, size_t axis, const Extent& length, int64_t step);

} // namespace nnc
