#include "driver/pictures/deconvnet.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/differentiate.h"
#include "passes/specialize.h"

namespace nnc {
namespace {

bool isRelu(Value node) {
  return node->op == Op::Max && node->operands[1]->splat() == 0.0 &&
         node->operands[0]->shape == node->shape;
}

/// Differentiation then stops at each ReLU, and covers only the stretch since the one before.
Graph withDetachedRelus(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, Value node) {
    return isRelu(node) ? detach(rewriter.copy(node)) : Value();
  });
}

Value project(Value layer, Value seed, Value image) {
  Graph& graph = *layer->graph;
  std::vector<Value> stops = {image};
  for (const Value node : graph.nodesOf(Op::Detach))
    if (isRelu(node->operands[0]))
      stops.push_back(node);

  std::vector<Value> signals(stops.size());
  const auto sendBack = [&](Value from, Value signal) {
    const std::vector<Value> shares = gradientsOf(from, signal, stops);
    for (size_t i = 0; i < stops.size(); ++i)
      if (shares[i]->splat() != 0.0)
        signals[i] = signals[i] ? signals[i] + shares[i] : shares[i];
  };

  sendBack(layer, seed);
  // Last to first, so that a signal is complete when it is rectified.
  for (size_t i = stops.size() - 1; i > 0; --i) {
    const Value relu = stops[i]->operands[0];
    if (signals[i])
      sendBack(relu->operands[0], maximum(signals[i], 0));
  }
  return signals[0] ? signals[0] : constant(graph, image->shape, {0});
}

} // namespace

Graph deconvnet(Value layer) {
  Graph graph = withDetachedRelus(
      forInference(pruned(*layer->graph, {{.name = "deconvnet:layer", .value = layer}})));
  const Value seed = input(graph, "deconvnet:seed", layer->shape);
  const Value projection = project(graph.results[0].value, seed, graph.nodesOf(Op::Input)[0]);
  graph.results.push_back({.name = "deconvnet:projection", .value = projection});
  return pruned(graph);
}

} // namespace nnc
