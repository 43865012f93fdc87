#include "graph/rewrite.h"

#include "graph/post_order.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

bool isArgument(Value node) {
  return node->op == Op::Input || node->op == Op::Label || node->op == Op::Param;
}

} // namespace

Rewriter::Rewriter(const Graph& old)
    : graph_(old.name, old.sizes), replacements_(old.nodes().size()) {
  graph_.conditions = old.conditions;
}

std::vector<Value> Rewriter::operandsOf(Value old) const {
  std::vector<Value> operands;
  operands.reserve(old->operands.size());
  for (const Value operand : old->operands)
    operands.push_back((*this)[operand]);
  return operands;
}

Value Rewriter::copy(Value old) {
  return copy(old, *old);
}

Value Rewriter::copy(Value old, Operation changed) {
  graph_.origin = old->origin;
  return graph_.add(std::move(changed), operandsOf(old));
}

Graph Rewriter::finish(const std::vector<Result>& results) {
  for (const Result& result : results)
    graph_.results.push_back({result.role, result.name, (*this)[result.value]});
  graph_.origin = {};
  return std::move(graph_);
}

Graph rewrite(const Graph& old, const Rewriter::Replace& replace) {
  Rewriter rewriter(old);
  for (const Value node : old.nodes()) {
    rewriter.graph_.origin = node->origin;
    const Value replacement = replace(rewriter, node);
    ensure(!replacement || (replacement->shape == node->shape && replacement->dtype == node->dtype),
           "a rewrite keeps each node's type");
    rewriter.replacements_[node->id] = replacement ? replacement : rewriter.copy(node);
  }
  return pruned(rewriter.finish(old.results));
}

Graph pruned(const Graph& old, const std::vector<Result>& results) {
  std::vector<Value> roots(results.size());
  std::ranges::transform(results, roots.begin(), &Result::value);
  const std::vector<Value> order = postOrder(roots, [](Value) { return true; });
  std::vector<bool> needed(old.nodes().size());
  for (const Value node : order)
    needed[node->id] = true;

  Rewriter rewriter(old);
  for (const Value node : old.nodes())
    if (node->op == Op::Input || (isArgument(node) && needed[node->id]))
      rewriter.replacements_[node->id] = rewriter.copy(node);
  for (const Value node : order)
    if (!isArgument(node))
      rewriter.replacements_[node->id] = rewriter.copy(node);
  return rewriter.finish(results);
}

} // namespace nnc
