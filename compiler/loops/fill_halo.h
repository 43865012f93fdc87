#pragma once

#include "loops/kernel_buffers.h"
#include "loops/kernel_builder.h"

namespace nnc::loops {

/// Emits the stores that set the halo around `region` to its fill. The region is all that the
/// node's buffer holds, or one run of it. The workspace holds garbage, so this happens on every
/// call.
void fillHalo(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Region& region);

/// The same for all of a node, spread over the blocks of a kernel in the order of memory. Where
/// blocks are bands of rows, a thread so fills the halo beside the rows that it wrote.
void fillShareOfHalo(KernelBuilder& builder, KernelBuffers& buffers, Value node,
                     const Region& whole, const Index& block, const Index& blockCount);

} // namespace nnc::loops
