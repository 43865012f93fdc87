#include "passes/differentiate.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/hoist_from_scans.h"
#include "passes/keep_sums.h"
#include "passes/scan_gradient.h"
#include "passes/specialize.h"

#include <algorithm>
#include <map>

namespace nnc {
namespace {

/// For each node, by id, whether it changes with any of `sources`.
std::vector<bool> dependents(const Graph& graph, const std::vector<Value>& sources) {
  std::vector<bool> depends(graph.nodes().size());
  for (const Value source : sources)
    depends[source->id] = isFloat(source->dtype);
  for (const Value node : graph.nodes())
    if (isFloat(node->dtype) &&
        std::ranges::any_of(node->operands, [&](Value operand) { return depends[operand->id]; }))
      depends[node->id] = true;
  return depends;
}

/// Takes factors that do not vary along the axes out of the sum. What is left is often summed for
/// another gradient too: batch norm's mean then shares the sum for its bias.
Value sumAlong(Value x, const Axes& axes) {
  if (axes.empty())
    return x;
  if (x->op == Op::Neg)
    return -sumAlong(x->operands[0], axes);
  for (size_t i = 0; x->op == Op::Mul && i < 2; ++i) {
    const Value factor = x->operands[i];
    const auto isFlat = [&](size_t axis) {
      return factor->rank() == 0 || factor->shape[axis] == 1;
    };
    if (std::ranges::all_of(axes, isFlat) && x->operands[1 - i]->shape == x->shape)
      return sumAlong(x->operands[1 - i], axes) * factor;
  }
  return reduceAxes(Op::Add, x, axes);
}

/// Undoes broadcasting: sums `gradient` along the axes that `operand` was stretched over.
Value sumToShapeOf(Value operand, Value gradient) {
  Axes stretched;
  for (size_t axis = 0; axis < gradient->rank(); ++axis)
    if (operand->rank() == 0 || operand->shape[axis] == 1)
      stretched.push_back(axis);
  return reshape(sumAlong(gradient, stretched), operand->shape);
}

Value gradientOfOperand(Value node, Value seed, size_t operand) {
  const Value gradient = infoOf(node->op).gradient(node, seed, operand);
  if (!gradient || node->kind() != OpKind::Elementwise)
    return gradient;
  return sumToShapeOf(node->operands[operand], broadcastTo(gradient, node->shape));
}

/// Null for an operand whose gradient is zero or not wanted.
std::vector<Value> gradientsOfOperands(Value node, Value seed, const std::vector<bool>& wanted) {
  std::vector<Value> gradients(node->operands.size());
  for (size_t i = 0; i < gradients.size(); ++i)
    if (wanted[node->operands[i]->id])
      gradients[i] = gradientOfOperand(node, seed, i);
  return gradients;
}

/// By node id: for each Scan that has a gradient, the `scanKeepingSums` which that reads.
using KeepingScans = std::map<size_t, size_t>;

std::vector<Value> backwardPass(Value output, Value seed, const std::vector<Value>& sources,
                                KeepingScans& keeping) {
  Graph& graph = *output->graph;
  const Origin outerOrigin = graph.origin;
  const std::vector<bool> wanted = dependents(graph, sources);
  std::vector<Value> gradients(wanted.size());
  gradients[output->id] = seed;

  // Readers come after what they read, so a node's gradient is complete when its turn comes.
  for (size_t id = output->id + 1; id-- > 0;) {
    const Value node = graph.nodes()[id];
    if (!gradients[id])
      continue;
    graph.origin = node->origin;
    graph.origin.kind += graph.origin.kind.empty() ? "gradient" : " gradient";
    std::vector<Value> shares;
    if (node->op == Op::Scan && wanted[id]) {
      const ScanGradients ofScan = scanGradients(node, gradients[id]);
      shares = ofScan.ofOperands;
      keeping[id] = ofScan.keeping->id;
    } else {
      shares = gradientsOfOperands(node, gradients[id], wanted);
    }
    for (size_t i = 0; i < shares.size(); ++i)
      if (const size_t operand = node->operands[i]->id; shares[i] && wanted[operand])
        gradients[operand] = gradients[operand] ? gradients[operand] + shares[i] : shares[i];
  }
  graph.origin = outerOrigin;

  std::vector<Value> found;
  found.reserve(sources.size());
  for (const Value source : sources)
    found.push_back(gradients[source->id] ? gradients[source->id]
                                          : constant(graph, source->shape, {0}, source->dtype));
  return found;
}

/// Lets each keeping scan serve the forward pass too.
Graph withScansMerged(const Graph& graph, const KeepingScans& keeping) {
  std::map<size_t, Value> made;
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    if (!keeping.contains(old->id))
      return made.contains(old->id) ? made.at(old->id) : Value();
    const Value both = scanKeepingSums(*old, rewriter.operandsOf(old));
    made[keeping.at(old->id)] = both;
    return ownStates(*old, both);
  });
}

std::vector<Value> trainableParameters(const Graph& graph) {
  std::vector<Value> parameters = graph.nodesOf(Op::Param);
  std::erase_if(parameters,
                [](Value node) { return node->parameter.role != Parameter::Role::Trainable; });
  return parameters;
}

} // namespace

std::string gradientName(const std::string& parameter) {
  return "gradient:" + parameter;
}

std::string updateName(const std::string& parameter) {
  return "update:" + parameter;
}

std::vector<Value> gradientsOf(Value output, Value seed, const std::vector<Value>& sources) {
  KeepingScans keeping;
  return backwardPass(output, seed, sources, keeping);
}

Graph differentiate(const Graph& model) {
  // The gradient of a Scan computes its body again, so that should be as small as it can be.
  Graph graph = hoistFromScans(model, {});
  const Value loss = meanAxes(totalLoss(graph), {0});
  const std::vector<Value> parameters = trainableParameters(graph);
  KeepingScans keeping;
  const std::vector<Value> gradients =
      backwardPass(loss, constant(graph, {1}, {1}), parameters, keeping);

  std::vector<Result> results;
  results.reserve(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    results.push_back({.name = gradientName(parameters[i]->name), .value = gradients[i]});
  // Gradients were added in the order of the backward pass.
  std::ranges::sort(results, {}, [](const Result& r) { return std::pair(r.value->id, r.name); });
  results.insert(results.begin(), {.name = kMeanLossName, .value = loss});
  for (const Result& update : graph.resultsOf(Result::Role::Update))
    results.push_back({.name = updateName(update.name), .value = update.value});
  graph.results = std::move(results);
  return withScansMerged(graph, keeping);
}

} // namespace nnc
