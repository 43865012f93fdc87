#pragma once

#include "graph/graph.h"

#include <map>

namespace nnc {

/// How PyTorch would start the parameters of imported layers, which come with values but no rule.
/// Knows the weights and biases of products and convolutions, and those of normalisations.
std::map<std::string, Parameter> freshStarts(const Graph& graph);

} // namespace nnc
