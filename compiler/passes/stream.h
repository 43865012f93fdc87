#pragma once

#include "graph/graph.h"
#include "graph/streaming.h"

namespace nnc {

/// A graph that takes a sequence a piece at a time.
struct Streamed {
  Graph graph;
  /// The names of the inputs that the graph has gained. Zeros in them start a stream.
  std::vector<std::string> states;
  Streaming streaming;
};

/// Of the output that gives a state's value in the next call.
inline std::string nextStateName(const std::string& state) {
  return state + ":next";
}

/// Streams an inference graph along one of its sizes. Each window keeps the steps that the next
/// piece will need, and each Scan its last state, so no step is computed twice.
///
/// Throws UserError, naming the layer, if an output depends on steps that have not come yet.
Streamed stream(const Graph& graph, const std::string& size);

} // namespace nnc
