#include "passes/scan_gradient.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/scan.h"
#include "passes/differentiate.h"
#include "passes/keep_sums.h"

#include <algorithm>

namespace nnc {
namespace {

Value atStep(Value x, const Extent& step) {
  return reshape(slice(x, 0, step, 1), {x->shape.begin() + 1, x->shape.end()});
}

/// What is known of the body's nodes from the last step to the first: its arguments, and then its
/// `sumsToKeep`.
std::vector<Value> knownBackwards(Value node, Value keeping) {
  std::vector<Value> known = node->operands;
  known[0] = reversedSteps(slice(ownStates(*node, keeping), 0, 0, stepsOf(*node)));
  for (size_t i = 1; i < known.size(); ++i)
    if (isSequence(*node, i))
      known[i] = reversedSteps(known[i]);
  for (const Value sum : keptSums(*node, keeping))
    known.push_back(reversedSteps(sum));
  return known;
}

/// The gradient with respect to each of `known`, given that of the body's result. It passes from
/// each kept sum to what the sum was computed from, so it never needs the sum computed again.
std::vector<Value> gradientsOfStep(const Graph& body, const std::vector<Value>& known, Value seed) {
  const std::vector<Value> arguments = argumentsOf(body);
  const std::vector<Value> nodes = joined(arguments, sumsToKeep(body));
  const auto throughFirst = [&](size_t count, Value node, Value gradient) {
    BodyCopier copies(*seed->graph);
    for (size_t i = 0; i < count; ++i)
      copies.define(nodes[i], known[i]);
    return gradientsOf(broadcastTo(copies[node], gradient->shape), gradient,
                       {known.begin(), known.begin() + static_cast<ptrdiff_t>(count)});
  };
  std::vector<Value> gradients = throughFirst(nodes.size(), body.results[0].value, seed);
  for (size_t sum = nodes.size(); sum-- > arguments.size();)
    for (size_t i = 0; const Value share : throughFirst(sum, nodes[sum], gradients[sum])) {
      gradients[i] = isFloat(share->dtype) ? gradients[i] + share : share;
      ++i;
    }
  return gradients;
}

/// For each state from the last to the first: its own seed, plus what the next step hands back.
Value gradientsOfStates(Value node, Value seed, const std::vector<Value>& backwards) {
  const auto varies = [&](size_t i) {
    return i == 0 || i >= node->operands.size() || isSequence(*node, i);
  };
  std::vector<Value> sequences{reversedSteps(slice(seed, 0, 0, stepsOf(*node)))};
  std::vector<Value> invariants;
  for (size_t i = 0; i < backwards.size(); ++i)
    (varies(i) ? sequences : invariants).push_back(backwards[i]);

  const auto stepBack = [&](Value later, const std::vector<Value>& slices,
                            const std::vector<Value>& wholes) {
    auto slice = slices.begin() + 1;
    auto whole = wholes.begin();
    std::vector<Value> known(backwards.size());
    for (size_t i = 0; i < known.size(); ++i)
      known[i] = varies(i) ? *slice++ : *whole++;
    return slices[0] + gradientsOfStep(*node->body, known, later)[0];
  };
  return scan(atStep(seed, stepsOf(*node)), sequences, invariants, stepBack);
}

} // namespace

ScanGradients scanGradients(Value node, Value seed) {
  const Value keeping = scanKeepingSums(*node, node->operands);
  std::vector<Value> known = knownBackwards(node, keeping);
  const Value ofStates = gradientsOfStates(node, seed, known);

  // Copies, so that no gradient flows from one operand into another that it was computed from.
  std::ranges::transform(known, known.begin(), copyOf);
  std::vector<Value> gradients =
      gradientsOfStep(*node->body, known, slice(ofStates, 0, 0, stepsOf(*node)));
  gradients.resize(node->operands.size());
  gradients[0] = atStep(ofStates, stepsOf(*node));
  for (size_t i = 1; i < gradients.size(); ++i)
    if (isSequence(*node, i))
      gradients[i] = reversedSteps(gradients[i]);
  return {gradients, keeping};
}

} // namespace nnc
