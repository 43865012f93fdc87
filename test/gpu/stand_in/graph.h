#pragma once

#include "launch.h"

#include <span>

namespace stand_in {

/// Launches, and which must finish before which.
class Graph {
public:
  /// Returns the new node's number.
  size_t add(Launch launch, std::span<const size_t> dependencies);

  /// Runs the nodes in a random order that keeps only to the edges.
  void run(const Memory& memory, std::mt19937& random) const;

private:
  struct Node {
    Launch launch;
    size_t dependencyCount;
    std::vector<size_t> dependents;
  };
  std::vector<Node> nodes_;
};

} // namespace stand_in
