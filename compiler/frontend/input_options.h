#pragma once

#include "graph/graph.h"
#include "graph/literal.h"

#include <map>

/// The options that change a model's inputs.
namespace nnc {

// By input. Both throw MalformedOption.
std::map<std::string, Shape> parseShapes(const std::vector<std::string>& options);
std::map<std::string, Elements> parseConstants(const std::vector<std::string>& options);

/// The graph with constants in place of these inputs. Each is the same along axes that vary.
Graph withConstantInputs(const Graph& graph, const std::map<std::string, Elements>& constants);

} // namespace nnc
