#include "frontend/load_model.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/differentiate.h"
#include "passes/specialize.h"
#include "tool.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnc::test {
namespace {

constexpr int64_t kSamples = 3;
constexpr int64_t kLargestSize = 256;
/// Small enough that hardly any ReLU or maximum switches within it.
constexpr double kStep = 1e-8;
constexpr double kTolerance = 1e-5;

Elements noise(size_t size, runtime::Random& random) {
  Elements elements(size);
  for (Number& element : elements)
    element = random.uniform(-1, 1);
  return elements;
}

double dot(const Elements& left, const Elements& right) {
  return static_cast<double>(
      std::inner_product(left.begin(), left.end(), right.begin(), Number{0}));
}

/// A few samples, and sizes that differ from each other unless the layers need more.
Sizes smallSizes(const Graph& model) {
  Sizes sizes = model.sizes.withBatch(kSamples);
  for (int64_t next = kSamples + 1; Sizes::Size & size : sizes.others)
    size.value = std::min(size.value, next++);
  const std::optional<Sizes> taken = nextSizesTaken(model, sizes);
  if (!taken)
    fail("the model takes none of the sizes that were tried");
  return *taken;
}

/// The scalar `sum(weights * result)`, for random weights, as a function of the graph's sources.
class Objective {
public:
  Objective(const Graph& model, const Result& result, runtime::Random& random)
      : graph_(pruned(model, {result})), sizes_(smallSizes(model)),
        sources_(seededSources(model, sizes_, random)),
        weights_(noise(static_cast<size_t>(elementCount(dimsAt(result.value->shape, sizes_))),
                       random)) {}

  /// The float inputs and the trainable parameters.
  std::vector<Value> variables() const {
    std::vector<Value> found;
    for (const Value node : graph_.nodes())
      if ((node->op == Op::Input || node->op == Op::Param) && isFloat(node->dtype) &&
          node->parameter.role == Parameter::Role::Trainable)
        found.push_back(node);
    return found;
  }

  /// One for each of `variables`.
  std::vector<Elements> gradients() {
    const Value result = graph_.results[0].value;
    const Value seed = label(graph_, "gradcheck:seed", result->shape, result->dtype);
    sources_[seed->name] = weights_;
    std::vector<Result> results;
    for (const Value gradient : gradientsOf(result, seed, variables()))
      results.push_back({.value = gradient});
    return interpret(pruned(graph_, results), sources_, sizes_);
  }

  /// By central differences.
  double slope(Value variable, const Elements& direction) const {
    const auto valueAt = [&](double distance) {
      NamedElements moved = sources_;
      Elements& elements = moved[variable->name];
      for (size_t i = 0; i < elements.size(); ++i)
        elements[i] += distance * direction[i];
      return dot(interpret(graph_, moved, sizes_)[0], weights_);
    };
    return (valueAt(kStep) - valueAt(-kStep)) / (2 * kStep);
  }

private:
  Graph graph_;
  Sizes sizes_;
  NamedElements sources_;
  Elements weights_;
};

void checkResult(const Graph& model, const Result& result, runtime::Random random) {
  Objective objective(model, result, random);
  const std::vector<Value> variables = objective.variables();
  const std::vector<Elements> gradients = objective.gradients();
  double scale = 0;
  for (const Elements& gradient : gradients)
    scale = std::max(scale, std::sqrt(dot(gradient, gradient)));
  if (scale == 0)
    fail("{}: every gradient is zero", result.name);

  // A random direction tries all elements at once.
  for (size_t i = 0; i < variables.size(); ++i) {
    const Elements direction = noise(gradients[i].size(), random);
    const double actual = dot(gradients[i], direction);
    const double expected = objective.slope(variables[i], direction);
    if (!(std::abs(actual - expected) <= kTolerance * scale))
      fail("{}: the gradient for {} gives a slope of {}, but finite differences give {}",
           result.name, variables[i]->name, actual, expected);
  }
  fmt::print("{}: agrees\n", result.name);
}

void run(const Arguments& arguments) {
  Graph model = forTraining(loadModel(arguments.model()).graph);
  for (Sizes::Size& bound : model.sizes.others)
    bound.value = bound.value == 0 ? kLargestSize : bound.value;
  for (const Result& result : model.results)
    if (result.role == Result::Role::Output || result.role == Result::Role::Loss)
      checkResult(model, result, randomFrom(arguments));
}

} // namespace
} // namespace nnc::test

int main(int argc, char** argv) {
  using namespace nnc::test;
  return runTool({"nnc-gradcheck",
                  "MODEL [options]",
                  "Holds the gradients of each output and loss against finite differences.",
                  {kSeed},
                  run},
                 argc, argv);
}
