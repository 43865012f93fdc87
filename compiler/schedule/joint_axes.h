#pragma once

#include "schedule/member_graph.h"

namespace nnc {

/// An axis along which a set of members can go block by block, with no block needing another: by
/// member, the axis of its root.
using JointAxis = std::map<size_t, size_t>;

/// Those of a member alone.
std::vector<JointAxis> axesOf(const MemberGraph& graph, size_t member);

/// Those of two sets together, given those of each.
std::vector<JointAxis> commonAxes(const MemberGraph& graph, const std::vector<JointAxis>& axes,
                                  std::vector<JointAxis> others);

/// Sorts the axes into the order of their loops, and returns the loops with no blocks yet.
JointLoops loopsAlong(const MemberGraph& graph, const MemberSet& set, std::vector<JointAxis>& axes);

} // namespace nnc
