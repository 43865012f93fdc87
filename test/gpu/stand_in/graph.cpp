#include "graph.h"

#include "failure.h"

#include <algorithm>

namespace stand_in {

size_t Graph::add(Launch launch, std::span<const size_t> dependencies) {
  const size_t added = nodes_.size();
  for (const size_t dependency : dependencies)
    if (dependency >= added || std::ranges::count(dependencies, dependency) > 1)
      fail(Status::InvalidValue, "a dependency is repeated, or is not a node of this graph");
  for (const size_t dependency : dependencies)
    nodes_[dependency].dependents.push_back(added);
  nodes_.push_back({std::move(launch), dependencies.size()});
  return added;
}

void Graph::run(const Memory& memory, std::mt19937& random) const {
  std::vector<size_t> unmet, ready;
  for (const Node& node : nodes_) {
    if (node.dependencyCount == 0)
      ready.push_back(unmet.size());
    unmet.push_back(node.dependencyCount);
  }
  while (!ready.empty()) {
    std::swap(ready[random() % ready.size()], ready.back());
    const Node& node = nodes_[ready.back()];
    ready.pop_back();
    node.launch.run(memory, random);
    for (const size_t dependent : node.dependents)
      if (--unmet[dependent] == 0)
        ready.push_back(dependent);
  }
}

} // namespace stand_in
