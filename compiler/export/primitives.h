#pragma once

#include "export/network.h"
#include "graph/graph.h"

/// A translation for each primitive of the graph IR, whatever it is used for. The tensors stand for
/// the node's operands.
namespace nnc::exporting {

// elementwise.cpp
Tensor translateElementwise(const Node& node, std::vector<Tensor> operands);

// index_maps.cpp
Tensor translateView(const Node& node, Tensor x);
Tensor translateReduce(const Node& node, Tensor x);
Tensor translateContract(const Node& node, Tensor a, Tensor b);

// lookups.cpp
Tensor translateGather(const Node& node, Tensor table, Tensor indices);
Tensor translateScatter(const Node& node, Tensor updates, Tensor indices);

} // namespace nnc::exporting
