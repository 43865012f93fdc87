#pragma once

#include "loops/kernel_buffers.h"
#include "loops/kernel_builder.h"
#include "schedule/schedule.h"

#include <span>

namespace nnc::loops {

/// For each dimension of the tiling, how many of the region's indices the sizes of a run need.
std::vector<Index> neededCounts(KernelBuilder& builder, Value stage, const Tiling& tiling,
                                const Region& region);

/// Emits the loops that compute a region of the last of `stages`, with the others inside them. The
/// outermost block loops are left out if `outerBlocks` says which block each of them is at.
void emitNest(KernelBuilder& builder, KernelBuffers& buffers, int64_t registers, const Nest& nest,
              std::span<const Value> stages, const Region& region, const Point& outerBlocks = {});

} // namespace nnc::loops
