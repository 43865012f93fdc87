#pragma once

#include "schedule/group.h"
#include "target/target.h"

namespace nnc {

/// The graph's stored nodes as members, in the graph's order.
///
/// A Scratch node is an inner stage of the member that reads it. So is a large product whose only
/// reader is a depthwise convolution or an overlapping pool: it is then computed a band of rows and
/// a panel of channels at a time, and never leaves the cache.
std::vector<Member> membersOf(const Graph& graph, const Target& target);

} // namespace nnc
