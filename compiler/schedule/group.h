#pragma once

#include "graph/graph.h"

/// A group is the stages that one kernel computes.
namespace nnc {

/// A Memory stage, and the stages that are computed inside its loops, for the part that each of its
/// blocks needs.
struct Member {
  Value root;
  /// Operands first.
  std::vector<Value> inner;

  /// The inner stages and then the root. A concatenation has none, because its parts are computed
  /// in their places.
  std::vector<Value> stages() const;
  /// The nodes of those stages, operands first.
  std::vector<Value> nodes() const;
  /// The buffers that those nodes read and do not compute.
  std::vector<Value> operands() const;
};

/// Loops that a group's members share. For each block of these loops, each member in turn computes
/// that block of its result, whole along its other axes. Blocks need nothing of each other.
struct JointLoops {
  struct Part {
    /// The axis of the member's root that each loop runs along.
    Axes axes;
    /// Whether only the group reads the result, so that a thread's scratch holds one block of it.
    bool isLocal = false;
    auto operator<=>(const Part&) const = default;
  };

  /// For each loop, outermost first.
  Dims extents;
  Dims blocks;
  /// For each member.
  std::vector<Part> parts;

  int64_t blockCount() const;
  /// The extents of a whole block of a member that has these extents in all.
  Dims blockOf(size_t member, Dims whole) const;
  auto operator<=>(const JointLoops&) const = default;
};

struct Group {
  /// Operands first.
  std::vector<Member> members;
  /// If there are several members.
  std::optional<JointLoops> joint;
  /// For one thread, as estimated when they were joined.
  double cycles = 0;

  /// Those of all members, in order.
  std::vector<Value> nodes() const;
};

/// What a member reads of one buffer.
struct Read {
  Value tensor;
  int64_t bytes = 0;
  /// For each axis of the member's root: whether the elements that are read change along it,
  std::vector<bool> varies;
  /// and the axis of the tensor that it always indexes, with the same extent, if there is one.
  std::vector<std::optional<size_t>> alignedAxis;
};

std::vector<Read> readsOf(const Member& member);

/// Whether a block along these axes is one run of the node's memory, with a halo of its own.
bool blocksOwnTheirHalo(Value node, const Axes& axes);

} // namespace nnc
