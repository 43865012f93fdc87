#include "check/interpreter_cost.h"

#include "graph/scan.h"

#include <algorithm>

namespace nnc {
namespace {

/// Only contractions are computed in one of the machine's own types.
constexpr double kStepsOfOtherOps = 20;

double pointsIn(const Shape& shape, const Sizes& sizes) {
  double points = 1;
  for (const Extent& extent : shape)
    points *= static_cast<double>(extent.at(sizes));
  return points;
}

} // namespace

InterpreterCost interpreterCost(const Graph& graph, const Sizes& sizes) {
  const std::vector<std::vector<Value>> users = graph.users();
  // By node id: the elements that it is the last to read.
  std::vector<double> freed(graph.nodes().size());
  InterpreterCost cost;
  double held = 0;
  for (const Value node : graph.nodes()) {
    cost.steps +=
        pointsIn(node->domain(), sizes) * (node->op == Op::Contract ? 1 : kStepsOfOtherOps);
    if (node->body)
      cost.steps += interpreterCost(*node->body, sizes).steps * pointsIn({stepsOf(*node)}, sizes);
    const double elements = pointsIn(node->shape, sizes);
    if (!users[node->id].empty())
      freed[users[node->id].back()->id] += elements;
    held += elements;
    cost.bytes = std::max(cost.bytes, held * sizeof(Number));
    held -= freed[node->id];
  }
  return cost;
}

} // namespace nnc
