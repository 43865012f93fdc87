#pragma once

#include "graph/graph.h"
#include "graph/index_space.h"

/// Which elements of its operands a node reads, and where those lie in memory.
namespace nnc {

/// Whether kernels read the node from a buffer instead of computing it.
bool isBuffer(Value node);

// The largest extents that the graph's bounds allow.
Dims plannedShape(Value node);
Dims plannedReduction(Value node);
Dims plannedDomain(Value node);
/// Likewise, but for one sample.
Dims plannedSample(Value node);
/// The terms that one sample gives each result of a reduction, at the bounds.
int64_t termsInSample(Value node);

/// The size of the node's elements at the bounds, without any padding.
int64_t plannedBytes(Value node);

/// The bytes that the node's buffer takes, in its layout and at the bounds.
int64_t bufferBytes(Value node);

/// Whether exactly one index of the map has the variable.
bool isUsedOnce(const IndexMap& map, size_t variable);

/// Whether an elementwise node reads the same element of `operand` for several of its own.
bool isBroadcast(Value operand, Value user);

/// How far the node's map for one operand reaches outside it, for each of the operand's axes.
std::vector<Layout::Margin> overhangOf(Value node, size_t operand);
bool overhangs(Value node, size_t operand);

/// Whether no element of the operand is read for two values of the node's variables.
bool readsOnce(Value node, size_t operand);

/// Consecutive axes of a reshape's operand and result that hold the same elements.
/// Axes of extent 1 belong to no group.
struct ReshapeGroup {
  Axes from;
  Axes to;
};

std::vector<ReshapeGroup> reshapeGroups(const Shape& from, const Shape& to);

/// The element of an operand that the node reads for `point`, which for a reduction goes on with
/// the values of its reduction variables. It may lie outside the operand. Along the axis of a
/// Gather it is a new Lookup variable.
Point operandPoint(IndexSpace& space, Value node, size_t operand, const Point& point);

Index rowMajorPosition(const Point& point, const Dims& shape);

/// The position of an element, in elements from the start of its buffer.
Index offsetOf(IndexSpace& space, const Layout& layout, const Strides& strides, const Point& point);

/// The entries of `values` at `axes`.
template <typename T>
std::vector<T> pick(const std::vector<T>& values, const Axes& axes) {
  std::vector<T> picked;
  picked.reserve(axes.size());
  for (const size_t axis : axes)
    picked.push_back(values[axis]);
  return picked;
}

template <typename T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

} // namespace nnc
