#include "graph/samples.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/factor_axes.h"
#include "graph/rewrite.h"
#include "graph/scan.h"
#include "support/error.h"

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

bool hasLeadingOne(const Shape& shape) {
  return !shape.empty() && shape[0] == 1;
}

/// The shape of a whole batch of tensors.
Shape batchOf(const Shape& sample) {
  return joined({kBatch}, Shape(sample.begin() + (hasLeadingOne(sample) ? 1 : 0), sample.end()));
}

Value withFirstAxesSwapped(Value x) {
  Axes order = allAxes(x->rank());
  std::swap(order[0], order[1]);
  return permute(x, order);
}

/// Copies nodes into another graph, and gives them the batch that their operands have gained.
class Inliner {
public:
  Inliner(Graph& graph, bool addsBatch) : graph_(graph), addsBatch_(addsBatch) {}

  Value operator[](Value old) const { return copies_[old->id]; }
  void define(Value copy) { copies_.push_back(copy); }

  Value copyOf(Value old) {
    std::vector<Value> operands = old->operands;
    for (Value& operand : operands)
      operand = (*this)[operand];
    if (addsBatch_ && old->op == Op::View && crossesSamples(old))
      return operands[0];
    if (std::ranges::none_of(old->operands, [&](Value x) { return isPerSample(x); }))
      return graph_.add(*old, operands);
    if (old->op == Op::Scan)
      return copyOfScan(old);
    if (old->op == Op::Reshape)
      return reshape(operands[0], batchOf(old->shape));
    return reshape(old->maps.empty() ? copyByAxes(old) : copyThroughMaps(old), batchOf(old->shape));
  }

private:
  bool isPerSample(Value old) const { return (*this)[old]->shape != old->shape; }

  /// Whether it is one of the two views of `acrossSamples`.
  bool crossesSamples(Value view) const {
    const Value operand = view->operands[0];
    if (isPerSample(operand))
      return view->shape == (*this)[operand]->shape;
    return hasLeadingOne(view->shape) && operand->shape == batchOf(view->shape);
  }

  Value withOwnAxis(Value old, size_t rank) const {
    const Shape sample = joined(Shape(rank - old->rank(), 1), old->shape);
    return reshape((*this)[old], joined({isPerSample(old) ? kBatch : 1}, sample));
  }

  /// The state gains the batch, and a sequence gains it after its steps.
  Value copyOfScan(Value old) const {
    const Shape& state = old->operands[0]->shape;
    Graph body(old->body->name, graph_.sizes);
    std::vector<Value> operands;
    std::vector<Value> arguments;
    for (size_t i = 0; const Value argument : argumentsOf(*old->body)) {
      const Value operand = old->operands[i];
      const Shape shape =
          i == 0 || isPerSample(operand) ? batchOf(argument->shape) : argument->shape;
      Value x = (*this)[operand];
      if (i == 0)
        x = reshape(broadcastTo(withOwnAxis(operand, state.size()), joined({kBatch}, state)),
                    shape);
      else if (isSequence(*old, i) && isPerSample(operand))
        x = reshape(withFirstAxesSwapped(withOwnAxis(operand, operand->rank())),
                    joined({stepsOf(*old)}, shape));
      operands.push_back(x);
      arguments.push_back(input(body, argument->name, shape, argument->dtype));
      ++i;
    }
    body.results = inlineGraph(body, *old->body, arguments);
    body.results[0].value = broadcastTo(body.results[0].value, batchOf(state));
    const Value states = scanWith(std::move(body), std::move(operands), stepsOf(*old));
    return withFirstAxesSwapped(reshape(states, joined({old->shape[0], kBatch}, state)));
  }

  /// For an op whose operands have the axes of its result.
  Value copyByAxes(Value old) const {
    const bool hasAxis = old->kind() == OpKind::Movement;
    const bool addsAxis = !hasLeadingOne(old->shape) || (hasAxis && old->axis == 0);
    Operation batched = *old;
    batched.shape = addsAxis ? joined({kBatch}, old->shape) : batchOf(old->shape);
    batched.axis += hasAxis && addsAxis ? 1 : 0;
    std::vector<Value> operands;
    for (const Value operand : old->operands) {
      Value x = (*this)[operand];
      if (operand->rank() != 0 ? addsAxis : isPerSample(operand))
        x = withOwnAxis(operand, batched.rank() - 1);
      // The parts of a concatenation, and what is scattered, do not broadcast.
      if (old->op == Op::Concat || (old->op == Op::Scatter && operands.empty()))
        x = broadcastTo(x, joined({kBatch}, Shape(x->shape.begin() + 1, x->shape.end())));
      operands.push_back(x);
    }
    return graph_.add(std::move(batched), std::move(operands));
  }

  Value copyThroughMaps(Value old) const {
    const Shape domain = old->domain();
    const bool replacesAxis = hasLeadingOne(old->shape);
    IndexMap renumbered = variables(domain.size(), replacesAxis ? 0 : 1);
    if (replacesAxis)
      renumbered[0] = 0;
    Operation batched = *old;
    batched.shape = batchOf(old->shape);
    std::vector<Value> operands;
    for (size_t i = 0; i < old->operands.size(); ++i) {
      const Value operand = old->operands[i];
      IndexMap& map = batched.maps[i] = substitute(old->maps[i], renumbered);
      operands.push_back((*this)[operand]);
      if (!isPerSample(operand))
        continue;
      if (hasLeadingOne(operand->shape) && overhangOf(old, i)[0] == Layout::Margin{})
        map.erase(map.begin());
      else
        operands.back() = withOwnAxis(operand, operand->rank());
      map.insert(map.begin(), Affine::variable(0));
    }
    return graph_.add(std::move(batched), std::move(operands));
  }

  Graph& graph_;
  bool addsBatch_;
  /// By the id of an old node.
  std::vector<Value> copies_;
};

bool countsSamples(const Extent& extent) {
  return extent.dependsOn(kBatchName);
}

/// The first axis that grows with the batch, or else the rank.
size_t sampleAxisOf(Value node) {
  return std::ranges::find_if(node->shape, countsSamples) - node->shape.begin();
}

bool hasSamples(Value node) {
  return sampleAxisOf(node) < node->rank();
}

/// The elements for each index of the axes before that of the samples.
Extent runOfSamples(Value node) {
  return productOf(
      {node->shape.begin() + static_cast<ptrdiff_t>(sampleAxisOf(node)), node->shape.end()});
}

bool readsOwnSample(Value node, size_t operand) {
  const Value tensor = node->operands[operand];
  const IndexMap& map = node->maps[operand];
  const size_t sample = sampleAxisOf(node);
  if (!hasSamples(tensor))
    return !dependsOn(map, sample);
  return map[sampleAxisOf(tensor)].asVariable() == sample && isUsedOnce(map, sample) &&
         tensor->shape[sampleAxisOf(tensor)] == node->shape[sample];
}

/// Whether the node holds one sample after another, given that its operands do.
bool keepsSamplesApart(Value node) {
  if (countsSamples(node->extent) || std::ranges::any_of(node->reduction, countsSamples))
    return false;
  if (node->op == Op::Scan &&
      (countsSamples(node->shape[0]) || !samplesAreIndependent(*node->body)))
    return false;
  if (!hasSamples(node))
    return std::ranges::none_of(node->operands, hasSamples);
  const std::optional<Extent> perSample = exactQuotient(runOfSamples(node), kBatch);
  if (!perSample || countsSamples(*perSample))
    return false;
  switch (node->op) {
  case Op::Reshape:
    return runOfSamples(node) == runOfSamples(node->operands[0]);
  case Op::Gather:
    return !countsSamples(node->operands[0]->shape[node->axis]);
  case Op::Scatter:
    return node->axis != sampleAxisOf(node) && !countsSamples(node->operands[0]->shape[node->axis]);
  case Op::Iota:
  case Op::Concat:
    return node->axis != sampleAxisOf(node);
  default:
    return std::ranges::all_of(allAxes(node->maps.size()),
                               [&](size_t operand) { return readsOwnSample(node, operand); });
  }
}

} // namespace

std::vector<Result> inlineGraph(Graph& graph, const Graph& body,
                                const std::vector<Value>& arguments) {
  const Origin outer = graph.origin;
  graph.conditions = joined(graph.conditions, body.conditions);
  Inliner copies(graph, !std::ranges::equal(body.nodesOf(Op::Input), arguments,
                                            [](Value a, Value b) { return a->shape == b->shape; }));
  auto argument = arguments.begin();
  for (const Value node : body.nodes()) {
    graph.origin = node->origin;
    copies.define(node->op == Op::Input ? *argument++ : copies.copyOf(node));
  }
  graph.origin = outer;
  std::vector<Result> results = body.results;
  for (Result& result : results)
    result.value = copies[result.value];
  return results;
}

Graph withBatchAxis(const Graph& graph) {
  Graph batched(graph.name, graph.sizes);
  std::vector<Value> arguments;
  for (const Value node : graph.nodesOf(Op::Input)) {
    batched.origin = node->origin;
    arguments.push_back(input(batched, node->name,
                              hasLeadingOne(node->shape) ? batchOf(node->shape) : node->shape,
                              node->dtype));
  }
  batched.origin = {};
  batched.results = inlineGraph(batched, graph, arguments);
  return batched;
}

Value acrossSamples(Value x, const std::function<Value(Value)>& layer) {
  ensure(hasLeadingOne(x->shape), "a layer across samples gets a leading 1");
  return slice(layer(broadcastTo(x, batchOf(x->shape))), 0, 0, 1);
}

bool samplesAreIndependent(const Graph& graph) {
  const Graph plain = factorAxes(pruned(graph, graph.resultsOf(Result::Role::Output)));
  return std::ranges::all_of(plain.nodes(), keepsSamplesApart);
}

} // namespace nnc
