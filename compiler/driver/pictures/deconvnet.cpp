#include "driver/pictures/deconvnet.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/differentiate.h"
#include "passes/specialize.h"

#include <set>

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

bool isStop(Value node) {
  return node->op == Op::Detach && isRelu(node->operands[0]);
}

/// Where a signal from `from` can end: at the ReLUs just behind it, or at the image.
std::vector<Value> stopsBehind(Value from, Value image) {
  std::vector<Value> stops;
  std::set<size_t> seen;
  for (std::vector<Value> pending = {from}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    if (!seen.insert(node->id).second)
      continue;
    if (node == image || isStop(node))
      stops.push_back(node);
    else
      pending.insert(pending.end(), node->operands.begin(), node->operands.end());
  }
  return stops;
}

Value project(Value layer, Value seed, Value image) {
  Graph& graph = *layer->graph;
  std::vector<Value> signals(graph.nodes().size());
  const auto sendBack = [&](Value from, Value signal) {
    const std::vector<Value> stops = stopsBehind(from, image);
    const std::vector<Value> shares = gradientsOf(from, signal, stops);
    for (size_t i = 0; i < stops.size(); ++i)
      if (Value& sum = signals[stops[i]->id]; shares[i]->splat() != 0.0)
        sum = sum ? sum + shares[i] : shares[i];
  };

  sendBack(layer, seed);
  // Last to first, so that a signal is complete when it is rectified.
  for (size_t id = signals.size(); id-- > 0;)
    if (const Value stop = graph.nodes()[id]; signals[id] && stop != image)
      sendBack(stop->operands[0]->operands[0], maximum(signals[id], 0));
  return signals[image->id] ? signals[image->id] : constant(graph, image->shape, {0});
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
