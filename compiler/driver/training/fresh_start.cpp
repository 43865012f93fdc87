#include "driver/training/fresh_start.h"

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

/// In inference.
Value beneathViews(Value x) {
  while (x->op == Op::View || x->op == Op::Reshape || x->op == Op::IfTraining)
    x = x->operands.back();
  return x;
}

/// The first of the nodes with this op, or null.
Value firstOf(const std::vector<Value>& nodes, Op op) {
  const auto found = std::ranges::find(nodes, op, [](Value node) { return node->op; });
  return found == nodes.end() ? Value() : *found;
}

/// The rule for the weight and the bias of a product, if `x` is one and has a weight.
std::optional<Parameter> startOfProduct(Value x) {
  if (x->op != Op::Contract)
    return std::nullopt;
  for (const Value operand : x->operands) {
    const Value weight = beneathViews(operand);
    if (weight->op != Op::Param)
      continue;
    // A matrix may be stored either way round. A kernel's first axis is left out even if the
    // convolution is transposed.
    const int64_t fanIn = weight->rank() > 2
                              ? elementCount(fixed(weight->shape)) / weight->shape[0].fixed()
                              : elementCount(dimsAtBounds(x->reduction, x->graph->sizes));
    return Parameter{.init = Parameter::Init::Uniform,
                     .scale = 1 / std::sqrt(static_cast<double>(fanIn))};
  }
  return std::nullopt;
}

/// Means and biases start at 0; variances and weights at 1.
Parameter startInNormalization(const std::vector<Value>& readers) {
  // The sum that reads a variance adds the epsilon.
  const Value sum = firstOf(readers, Op::Add);
  const bool shifts = firstOf(readers, Op::Sub) || (sum && !sum->operands[1]->splat());
  return {.init = Parameter::Init::Constant, .scale = shifts ? 0.0 : 1.0};
}

/// `readers` read `x`, through any views.
std::optional<Parameter> freshStart(Value x, const std::vector<Value>& readers) {
  if (x->origin.kind == "param")
    return std::nullopt;
  if (x->origin.kind.ends_with("normalization"))
    return startInNormalization(readers);
  if (const Value product = firstOf(readers, Op::Contract))
    return startOfProduct(product);
  if (const Value sum = firstOf(readers, Op::Add))
    for (const Value operand : sum->operands)
      if (const std::optional<Parameter> start = startOfProduct(beneathViews(operand)))
        return start;
  return std::nullopt;
}

} // namespace

std::map<std::string, Parameter> freshStarts(const Graph& graph) {
  std::vector<std::vector<Value>> readers(graph.nodes().size());
  for (const Value node : graph.nodes())
    for (const Value operand : node->operands)
      readers[beneathViews(operand)->id].push_back(node);
  std::map<std::string, Parameter> starts;
  for (const Value x : graph.nodesOf(Op::Param))
    if (const std::optional<Parameter> start = freshStart(x, readers[x->id]))
      starts.emplace(x->name, *start);
  return starts;
}

} // namespace nnc
