#pragma once

#include "graph/graph.h"

namespace nnc {

/// Nodes, results and the parts of concatenations, together.
inline constexpr size_t kMaxGraphSize = 500'000;
/// The elements of all constants. Parameters do not count, nor do bytes, which are quantised
/// weights.
inline constexpr size_t kMaxConstantElements = size_t{1} << 26;

/// Throws UserError if `size` is past kMaxGraphSize.
void checkGraphSize(size_t size);

/// Keeps a small file from growing into a graph that fills the memory. Whatever reads a model calls
/// `check` after each step, which costs no more than the nodes that the step has added.
class GrowthGuard {
public:
  /// What the graph already holds does not count.
  explicit GrowthGuard(const Graph& graph);

  /// Throws UserError if the graph has grown past a limit.
  void check();

private:
  const Graph& graph_;
  size_t nodesSeen_;
  size_t resultsBefore_;
  size_t size_ = 0;
  size_t constantElements_ = 0;
};

} // namespace nnc
