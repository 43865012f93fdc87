#include "graph/scan.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/post_order.h"
#include "graph/rewrite.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

Shape withoutSteps(const Shape& shape) {
  return {shape.begin() + 1, shape.end()};
}

void checkBody(const Graph& body) {
  // Each of these is found by a search of the model's own graph.
  for (const Op op : {Op::Label, Op::CheckIndex, Op::IfTraining, Op::Scan})
    if (!body.nodesOf(op).empty())
      fail("the body of a scan cannot hold {}", infoOf(op).name);
  if (body.results.size() != 1)
    fail("the body of a scan has one result, the next state, not {}", body.results.size());
}

void expectType(std::string_view what, const Node& node, DType dtype, const Shape& shape) {
  if (node.dtype != dtype || node.shape != shape)
    fail("{} of a scan must be {}{}, not {}{}", what, nameOf(dtype), toString(shape),
         nameOf(node.dtype), toString(node.shape));
}

} // namespace

Value scan(Value initial, const std::vector<Value>& sequences, const std::vector<Value>& invariants,
           const Step& step) {
  ensure(!sequences.empty() && sequences[0]->rank() > 0, "a sequence gives the number of steps");
  const Extent steps = sequences[0]->shape[0];
  Graph body("step", initial->graph->sizes);
  body.origin = initial->graph->origin;
  std::vector<Value> operands;
  const auto argument = [&](Value operand, const Shape& shape) {
    operands.push_back(operand);
    return input(body, fmt::format("argument{}", operands.size() - 1), shape, operand->dtype);
  };
  const Value state = argument(initial, initial->shape);
  std::vector<Value> slices = sequences;
  for (Value& x : slices)
    x = argument(conformed(x, joined({steps}, withoutSteps(x->shape))), withoutSteps(x->shape));
  std::vector<Value> wholes = invariants;
  for (Value& x : wholes)
    x = argument(x, x->shape);
  body.results = {{.name = "next", .value = conformed(step(state, slices, wholes), state->shape)}};
  return scanWith(pruned(body), std::move(operands), steps);
}

Value scanWith(Graph body, std::vector<Value> operands, const Extent& steps) {
  const Value initial = operands.at(0);
  for (const Extent& condition : conditionsOf(body))
    requireAtMost(*initial->graph, 0, condition);
  requireAtMost(*initial->graph, 1, steps);
  body.conditions.clear();
  return initial->graph->add({.op = Op::Scan,
                              .dtype = initial->dtype,
                              .shape = joined({steps + 1}, initial->shape),
                              .body = std::make_shared<const Graph>(std::move(body))},
                             std::move(operands));
}

Value reversedSteps(Value x) {
  return stridedSlice(x, 0, x->shape[0] - 1, x->shape[0], -1);
}

std::vector<Value> argumentsOf(const Graph& body) {
  std::vector<Value> arguments = body.nodes();
  std::erase_if(arguments, [](Value x) { return x->op != Op::Input && x->op != Op::Param; });
  return arguments;
}

Extent stepsOf(const Node& scan) {
  return scan.shape[0] - 1;
}

bool isSequence(const Node& scan, size_t operand) {
  return scan.operands[operand]->rank() > argumentsOf(*scan.body)[operand]->rank();
}

Value BodyCopier::operator[](Value old) {
  const auto isMissing = [&](Value node) { return !copies_.contains(node->id); };
  if (isMissing(old))
    for (const Value node : postOrder({old}, isMissing))
      define(node, copyOf(node));
  return copies_.at(old->id);
}

Value BodyCopier::copyOf(Value old) const {
  std::vector<Value> operands = old->operands;
  std::optional<Extent> steps;
  for (Value& operand : operands) {
    if (hasSteps(operand))
      steps = copies_.at(operand->id)->shape[0];
    operand = copies_.at(operand->id);
  }
  const Origin outer = std::exchange(graph_.origin, old->origin);
  const Value copy = steps ? forAllSteps(old, operands, *steps) : graph_.add(*old, operands);
  graph_.origin = outer;
  return copy;
}

Value BodyCopier::forAllSteps(Value old, std::vector<Value> operands, const Extent& steps) const {
  Operation all = *old;
  all.shape = joined({steps}, old->shape);
  all.layout = {};
  if (old->op == Op::Reshape)
    return reshape(operands[0], all.shape);
  for (size_t i = 0; i < all.maps.size(); ++i) {
    all.maps[i] = substitute(old->maps[i], variables(old->domain().size(), 1));
    if (hasSteps(old->operands[i]))
      all.maps[i].insert(all.maps[i].begin(), Affine::variable(0));
  }
  if (!all.maps.empty())
    return graph_.add(std::move(all), std::move(operands));

  // The operands have the axes of the result. Parts and updates do not broadcast.
  all.axis += old->kind() == OpKind::Movement ? 1 : 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value own = old->operands[i];
    const Shape slice = own->rank() == 0 ? Shape(old->rank(), 1) : own->shape;
    if (old->op == Op::Concat || (old->op == Op::Scatter && i == 0))
      operands[i] = broadcastTo(operands[i], joined({steps}, slice));
    else if (operands[i]->rank() != 0)
      operands[i] = reshape(operands[i], joined({hasSteps(own) ? steps : 1}, slice));
  }
  return graph_.add(std::move(all), std::move(operands));
}

void checkScan(const Node& node) {
  if (!node.body)
    fail("a scan needs a body");
  checkBody(*node.body);
  const std::vector<Value> arguments = argumentsOf(*node.body);
  if (arguments.size() != node.operands.size())
    fail("the body of a scan has {} arguments, but there are {} operands", arguments.size(),
         node.operands.size());
  const Value state = arguments[0];
  if (state->op != Op::Input || node.rank() == 0 || isAlwaysAtMost(stepsOf(node), 0))
    fail("a scan takes at least one step, and its body's first input is the state");
  expectType("the initial state", *node.operands[0], state->dtype, state->shape);
  expectType("the next state", *node.body->results[0].value, state->dtype, state->shape);
  expectType("the result", node, state->dtype, joined({node.shape[0]}, state->shape));
  for (size_t i = 1; i < arguments.size(); ++i)
    expectType("an operand", *node.operands[i], arguments[i]->dtype,
               joined(isSequence(node, i) ? Shape{stepsOf(node)} : Shape(), arguments[i]->shape));
}

} // namespace nnc
