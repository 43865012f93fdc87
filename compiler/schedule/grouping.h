#pragma once

#include "schedule/member_graph.h"
#include "target/target.h"

namespace nnc {

/// Deals a fused graph's stored nodes out to kernels, in an order in which those can run.
///
/// Members share a kernel if they can go block by block along the same axes, and that is estimated
/// to be faster. So the stages of a softmax, a normalisation or attention go by blocks of rows, and
/// a convolution and the sums over its result by samples.
std::vector<Group> groupStages(const Graph& graph, const Overwritten& overwritten,
                               const Target& target);

} // namespace nnc
