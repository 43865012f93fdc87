#include "passes/scan_gradient.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/scan.h"
#include "passes/differentiate.h"

#include <algorithm>

namespace nnc {
namespace {

Value atStep(Value x, const Extent& step) {
  return reshape(slice(x, 0, step, 1), {x->shape.begin() + 1, x->shape.end()});
}

/// What the body's arguments are from the last step to the first.
std::vector<Value> argumentsBackwards(Value node) {
  std::vector<Value> arguments = node->operands;
  arguments[0] = reversedSteps(slice(node, 0, 0, stepsOf(*node)));
  for (size_t i = 1; i < arguments.size(); ++i)
    if (isSequence(*node, i))
      arguments[i] = reversedSteps(arguments[i]);
  return arguments;
}

/// The body's result, computed in the graph of these arguments.
Value nextState(const Graph& body, const std::vector<Value>& arguments) {
  BodyCopier copies(*arguments[0]->graph);
  for (size_t i = 0; const Value argument : argumentsOf(body))
    copies.define(argument, arguments[i++]);
  return copies[body.results[0].value];
}

/// For each state from the last to the first: its own seed, plus what the next step hands back.
Value gradientsOfStates(Value node, Value seed, const std::vector<Value>& backwards) {
  const auto varies = [&](size_t i) { return i == 0 || isSequence(*node, i); };
  std::vector<Value> sequences{reversedSteps(slice(seed, 0, 0, stepsOf(*node)))};
  std::vector<Value> invariants;
  for (size_t i = 0; i < backwards.size(); ++i)
    (varies(i) ? sequences : invariants).push_back(backwards[i]);

  const auto stepBack = [&](Value later, const std::vector<Value>& slices,
                            const std::vector<Value>& wholes) {
    auto slice = slices.begin() + 1;
    auto whole = wholes.begin();
    std::vector<Value> arguments(backwards.size());
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = varies(i) ? *slice++ : *whole++;
    return slices[0] + gradientsOf(nextState(*node->body, arguments), later, {arguments[0]})[0];
  };
  return scan(atStep(seed, stepsOf(*node)), sequences, invariants, stepBack);
}

} // namespace

std::vector<Value> scanGradients(Value node, Value seed) {
  std::vector<Value> arguments = argumentsBackwards(node);
  const Value ofStates = gradientsOfStates(node, seed, arguments);

  // Copies, so that no gradient flows from one operand into another that it was computed from.
  std::ranges::transform(arguments, arguments.begin(), copyOf);
  const Value ofNext = slice(ofStates, 0, 0, stepsOf(*node));
  const Value next = broadcastTo(nextState(*node->body, arguments), ofNext->shape);
  std::vector<Value> gradients =
      joined({atStep(ofStates, stepsOf(*node))},
             gradientsOf(next, ofNext, {arguments.begin() + 1, arguments.end()}));
  for (size_t i = 1; i < gradients.size(); ++i)
    if (isSequence(*node, i))
      gradients[i] = reversedSteps(gradients[i]);
  return gradients;
}

} // namespace nnc
