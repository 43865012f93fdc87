#pragma once

#include "loops/kernel.h"
#include "loops/placement.h"
#include "schedule/stage.h"

#include <map>

namespace nnc::loops {

/// Gives a kernel a buffer for each node that it touches, and finds elements in them.
class KernelBuffers {
public:
  KernelBuffers(Kernel& kernel, const std::vector<Placement>& placements)
      : kernel_(kernel), placements_(placements) {}

  /// From now on, the thread's scratch holds this region of the node. Without that, a call passes
  /// the memory for all of it.
  void holdInScratch(Value node, const Region& region);

  /// A buffer in the thread's scratch that belongs to no node.
  size_t addScratch(DType dtype, int64_t elements);

  size_t bufferOf(Value node);
  Access access(Value node, const Point& point);
  /// Whether a vector may reach past the node's last element.
  bool mayOverread(Value node) const;
  /// Whether the node's memory ends where the call's sizes do.
  bool isTight(Value node) const { return placements_[node->id].isTight; }

  /// The nodes whose memory a call has to pass, in order.
  const std::vector<Value>& passed() const { return passed_; }
  /// How many elements the kernel may touch from the start of each of those.
  Dims sizesOfPassed() const;

private:
  struct Held {
    Point start;
    Strides strides;
  };

  bool isInScratch(Value node) const { return inScratch_.contains(node->id); }

  Kernel& kernel_;
  const std::vector<Placement>& placements_;
  /// By owner and offset.
  std::map<std::pair<size_t, int64_t>, size_t> buffers_;
  std::map<size_t, Held> inScratch_;
  std::vector<Value> passed_;
};

/// The scratch that a node with these strides takes, with room for a vector that reaches past it.
int64_t scratchBytesOf(Value node, const Strides& strides, int64_t lanes);

} // namespace nnc::loops
