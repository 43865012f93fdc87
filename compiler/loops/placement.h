#pragma once

#include "graph/graph.h"
#include "loops/lower.h"

namespace nnc::loops {

/// Where a buffer node's elements lie.
struct Placement {
  /// The node whose memory holds them: the node itself, the concatenation that it is a part of, or
  /// the source that it updates in place.
  Value owner;
  /// In elements, from the start of the owner's memory.
  int64_t offset = 0;
  Strides strides;
  /// Set if the owner's memory is the caller's.
  std::optional<Address> address;
  /// Whether it is the caller's, and so dense at the sizes of the call, while kernels may compute
  /// past those sizes.
  bool isTight = false;
};

/// The largest power of two up to kGpuAlignment that divides the offset in bytes.
int64_t alignmentOf(const Placement& placement);

/// By node id; only buffers have an owner.
std::vector<Placement> placeBuffers(const Graph& graph, const Bindings& bindings);

} // namespace nnc::loops
