#pragma once

#include "loops/kernel_buffers.h"
#include "loops/kernel_builder.h"

/// Loops are planned for the bounds of the sizes, and stop after the last tile that a call needs.
/// That tile may reach past the end of an axis. What it computes there is garbage, which no valid
/// element depends on. These functions keep it out of halos and away from the caller's memory.
namespace nnc::loops {

Register loadElement(KernelBuilder& builder, KernelBuffers& buffers, Value node, Point point);
/// Along the `exact` axes, the point is known to lie within the sizes.
void storeElement(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Point& point,
                  Register value, const Axes& exact = {});

/// `value` where the point lies within the node's extents in this run, else `otherwise`.
Register unlessPastEnd(KernelBuilder& builder, Value node, const Point& point, Register value,
                       Register otherwise);

/// How many of a span's indices lie within an axis in this run; at least 1.
Index neededOf(KernelBuilder& builder, const IndexSpan& span, const Extent& extent);
/// The same for each axis of a region of the node.
Point neededOf(KernelBuilder& builder, Value node, const Region& region);

} // namespace nnc::loops
