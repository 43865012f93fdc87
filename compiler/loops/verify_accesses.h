#pragma once

#include "loops/kernel.h"

namespace nnc::loops {

/// Proves that, at the largest batch, each load and store of the kernel stays within its buffer.
/// `sizes` has the elements of each buffer that a call passes. Throws InternalError otherwise.
///
/// An index that comes from data counts as anywhere in its variable's range. Lanes that do not
/// matter are left out, and so are prefetches.
void verifyAccesses(const Kernel& kernel, const Dims& sizes);

} // namespace nnc::loops
