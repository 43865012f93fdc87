#include "passes/optimizer.h"

#include "graph/build.h"

#include <nnc/abi.h>

namespace nnc {
namespace {

/// The inputs that every update function starts with.
struct Step {
  Step(Graph& graph, int64_t size)
      : parameters(input(graph, "parameters", {size})),
        gradients(input(graph, "gradients", {size})),
        rates(input(graph, "rates", {NNC_RATE_COUNT})) {}

  Value rate(int which) const { return slice(rates, 0, which, 1); }

  /// Clipping comes first, so it leaves the penalties alone, as it does `weight_decay` in PyTorch.
  Value penalizedGradients() const {
    const Value signs = less(0, parameters) - less(parameters, 0);
    return gradients * rate(NNC_RATE_GRADIENT_SCALE) + parameters * rate(NNC_RATE_L2) +
           signs * rate(NNC_RATE_L1);
  }

  /// Returns what the state becomes.
  Value update(Value state, Value next) const {
    next = select(rate(NNC_RATE_SKIP), state, next);
    state->graph->results.push_back({.name = state->name, .value = next});
    return next;
  }

  Value parameters;
  Value gradients;
  Value rates;
};

Graph emptyGraph(const std::string& name) {
  Graph graph(name);
  graph.origin.kind = name;
  return graph;
}

Value movingAverage(Value average, Value sample, Value decay) {
  return average * decay + sample * (1 - decay);
}

} // namespace

Graph gradientNormGraph(int64_t size) {
  Graph graph = emptyGraph("gradient_norm");
  const Value gradients = input(graph, "gradients", {size});
  graph.results.push_back(
      {.name = "sum_of_squares", .value = reduceAxes(Op::Add, gradients * gradients, {0})});
  return graph;
}

Graph sgdGraph(int64_t size) {
  Graph graph = emptyGraph("sgd");
  const Step step(graph, size);
  const Value oldVelocity = input(graph, "velocity", {size});

  const Value velocity = step.update(oldVelocity, oldVelocity * step.rate(NNC_RATE_MOMENTUM) +
                                                      step.penalizedGradients());
  step.update(step.parameters, step.parameters - velocity * step.rate(NNC_RATE_LEARNING));
  return graph;
}

Graph adamGraph(int64_t size) {
  Graph graph = emptyGraph("adam");
  const Step step(graph, size);
  const Value oldFirst = input(graph, "first_moments", {size});
  const Value oldSecond = input(graph, "second_moments", {size});

  const Value gradients = step.penalizedGradients();
  const Value first =
      step.update(oldFirst, movingAverage(oldFirst, gradients, step.rate(NNC_RATE_MOMENTUM)));
  const Value second = step.update(
      oldSecond, movingAverage(oldSecond, gradients * gradients, step.rate(NNC_RATE_BETA2)));
  const Value spread =
      sqrt(second) * (1 / sqrt(step.rate(NNC_RATE_CORRECTION2))) + step.rate(NNC_RATE_EPSILON);
  const Value learningRate = step.rate(NNC_RATE_LEARNING);
  const Value decayed = step.parameters * (1 - learningRate * step.rate(NNC_RATE_DECAY));
  step.update(step.parameters,
              decayed - first / spread * (learningRate / step.rate(NNC_RATE_CORRECTION1)));
  return graph;
}

} // namespace nnc
