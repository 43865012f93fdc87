#pragma once

#include "graph/access.h"

/// A stage is a stored node together with the inline nodes that it computes from buffers.
/// A kernel computes a group of stages (see group.h).
namespace nnc {

/// Rounding errors grow with the length of a sum, so longer ones are added up in parts.
inline constexpr int64_t kLongestSum = 512;

/// The nodes that the stage of `root` computes, operands first, so that `root` is last.
std::vector<Value> nodesOfStage(Value root);

/// The Scratch nodes behind `root`, operands first.
std::vector<Value> scratchStagesOf(Value root);

/// A contraction whose result is wider than an operand.
bool hasNarrowOperands(Value node);

/// A contraction with a small constant matrix. Its loop is unrolled and the matrix folded into the
/// code, so it costs about as much as an elementwise op.
bool isTransform(Value node);

/// A contraction of each element of a tensor with itself.
bool isSumOfSquares(Value node);

/// Whether the node is a reduction that needs a loop.
bool needsLoop(Value node);

/// Whether a register tile can hold whole windows of the node, each axis in its place.
bool isTilingPool(Value node);

/// The node of the stage that needs a loop, if any: its accumulators decide the register tile.
Value anchorOf(Value root);

/// The stage's Op::Checked whose exact operand is computed on demand, if it has one.
Value checkedOf(Value root);

/// The reduction that the stage has loops for, if any: its anchor, or that exact operand.
Value loopedReductionOf(Value root);

/// A variable of the node's maps, and the distance in memory that one step of it moves an operand
/// that is a buffer. For any other operand it only tells outer variables from inner ones.
int64_t strideOfVariable(Value node, size_t operand, size_t variable);

/// One element of a node that a stage uses. Reduction variables are free variables of the space.
struct Use {
  Value node;
  Point point;
  /// How many such elements go into one of the stage's.
  int64_t count = 1;
};

/// The uses that lead from one element of `root` to buffers, those included. `through` says which
/// buffers to look behind as well.
std::vector<Use> usesOf(IndexSpace& space, Value root, const Point& point,
                        const std::function<bool(Value)>& through = {});

inline bool isScratch(Value node) {
  return node->storage == Storage::Scratch;
}

/// The indices `start` to `start + count - 1`. Only along the batch does `count` vary.
struct IndexSpan {
  Index start;
  Index count;
};

using Region = std::vector<IndexSpan>;

/// The largest counts of a region.
Dims extentsOf(const IndexSpace& space, const Region& region);

/// The part of the inner stage `stage` that `root` needs for `region`.
Region regionNeeded(IndexSpace& space, Value stage, Value root, const Region& region);

} // namespace nnc
