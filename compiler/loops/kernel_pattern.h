#pragma once

#include "loops/placement.h"
#include "schedule/group.h"

namespace nnc::loops {

/// What a kernel computes and how its buffers are laid out, but not where they are. Kernels with
/// equal patterns share their code, so a network's repeated blocks are lowered once.
class KernelPattern {
public:
  KernelPattern(const Group& group, const std::vector<Placement>& placements);

  /// The nodes that the kernel computes or reads. Those of equal patterns correspond one to one.
  const std::vector<Value>& nodes() const { return nodes_; }

  /// In `nodes`; their number if it is not among them.
  size_t positionOf(Value node) const;

  bool operator==(const KernelPattern& other) const {
    return parts_ == other.parts_ && joint_ == other.joint_ && roots_ == other.roots_;
  }

private:
  struct Part {
    Operation operation;
    /// A constant's values, which may be folded into the code.
    std::optional<Literal> values;
    /// Positions in `nodes_`.
    std::vector<size_t> operands;

    // For a buffer.
    Dims strides;
    int64_t origin = 0;
    /// No vector may reach past the end of such memory.
    bool readsCallers = false;
    bool isTight = false;
    /// The position of the first node in the same memory.
    size_t memory = 0;

    bool operator==(const Part&) const = default;
  };

  void add(Value node, Operation operation, const std::vector<Placement>& placements);

  std::vector<Value> nodes_;
  std::vector<Part> parts_;
  std::optional<JointLoops> joint_;
  /// The position of each member's root.
  std::vector<size_t> roots_;
};

} // namespace nnc::loops
