#pragma once

#include "graph/graph.h"
#include "loops/program.h"
#include "target/gpu/gpu.h"
#include "target/target.h"

#include <map>

namespace nnc::loops {

/// Where the caller keeps each named tensor. A result at the address of a source updates it in
/// place.
struct Bindings {
  /// For each Input, Label and Param node that is read.
  std::map<std::string, Address> sources;
  std::map<std::string, Address> results;
  /// Whether the tensors have the strides of their bounds, and not those of the call.
  bool areAtBounds = false;
};

/// Turns a graph that has been through the pipeline into tiled, vectorized, parallel loops.
Program lower(const Graph& graph, const Bindings& bindings, const Target& target);
Program lower(const Graph& graph, const Bindings& bindings, const Gpu& gpu);

/// The layers that the nodes were made for, in order and each once.
std::vector<Origin> layersOf(const std::vector<Value>& nodes);

} // namespace nnc::loops
