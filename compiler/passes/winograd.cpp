#include "passes/winograd.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/post_order.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/split_sums.h"
#include "passes/whole_numbers.h"
#include "passes/winograd_check.h"
#include "passes/winograd_form.h"
#include "schedule/stage.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

namespace nnc {
namespace {

/// The model is rough, and the direct way is smaller and more exact.
constexpr double kLeastGain = 1.12;
/// For each element of an image that is split by phase.
constexpr double kPhaseCopyCycles = 0.5;
/// In pixels: enough tiles that one sample repays an output transform of its own.
constexpr int64_t kLargeImage = 600;
/// The error budget was measured on networks with up to this many convolutions to rewrite.
constexpr double kUsualCandidates = 20;

Value fastestForm(const Convolution& given, Value bias, const Surroundings& around) {
  const bool isStrided = std::ranges::any_of(
      given.windows, [](const SlidingWindow& window) { return window.stride > 1; });
  const std::optional<Convolution> split = isStrided ? splitByPhase(given) : std::nullopt;
  const Convolution& convolution = split ? *split : given;
  WinogradPlan plan = bestPlan(convolution, around);
  if (split)
    plan.cycles += kPhaseCopyCycles *
                   static_cast<double>(elementCount(plannedShape(split->node->operands[0])));
  if (plan.windows.empty() || plan.cycles * kLeastGain > directPlan(given, around).cycles)
    return given.node;
  return winogradForm(convolution, plan, bias, around);
}

/// Copies of old nodes that are needed before the rewriter comes to them.
class EarlyCopies {
public:
  /// Null if the node has not been copied yet.
  Value find(const Rewriter& rewriter, Value old) const {
    const auto copy = copies_.find(old->id);
    return copy == copies_.end() ? rewriter[old] : copy->second;
  }

  Value make(Rewriter& rewriter, Value old) {
    Graph& graph = rewriter.graph();
    for (const Value node : postOrder({old}, [&](Value x) { return !find(rewriter, x); })) {
      if (find(rewriter, node))
        continue;
      std::vector<Value> operands = node->operands;
      for (Value& operand : operands)
        operand = find(rewriter, operand);
      const Origin current = std::exchange(graph.origin, node->origin);
      copies_[node->id] = graph.add(*node, operands);
      graph.origin = current;
    }
    return find(rewriter, old);
  }

private:
  std::map<size_t, Value> copies_;
};

/// Bytes have a faster instruction, and BF16 is there to keep the weights small.
bool hasTypesForWinograd(Value node) {
  if (node->dtype == DType::I32)
    return node->operands[0]->dtype == DType::I16 && largestSumOf(node);
  return node->dtype == DType::F32 && !hasNarrowOperands(node);
}

bool hasSeveralTaps(Value node) {
  const std::optional<Convolution> convolution = asConvolution(node);
  return convolution && std::ranges::any_of(convolution->windows, [&](const SlidingWindow& window) {
           return node->domain()[window.tap] != 1;
         });
}

/// By node id: how far the network may magnify an error. It grows with the contractions on the
/// longest path to a result, and with the number of layers that could add errors like it.
std::vector<double> magnificationsOf(const Graph& graph) {
  const auto candidates = static_cast<double>(std::ranges::count_if(graph.nodes(), hasSeveralTaps));
  const double perContraction = std::sqrt(std::max(candidates / kUsualCandidates, 1.0));
  std::vector<double> factors(graph.nodes().size());
  for (const Value node : std::views::reverse(graph.nodes())) {
    factors[node->id] += node->op == Op::Contract ? perContraction : 0;
    for (const Value operand : node->operands)
      factors[operand->id] = std::max(factors[operand->id], factors[node->id]);
  }
  return factors;
}

} // namespace

Graph useWinograd(const Graph& graph, const PassContext& context) {
  const Target& target = context.target;
  const std::vector<bool> isInvariant = findInvariants(graph);
  const Consumers consumers(graph);
  const std::vector<double> magnifications = magnificationsOf(graph);
  int64_t parameterBytes = 0;
  for (const Value parameter : graph.nodesOf(Op::Param))
    parameterBytes += plannedBytes(parameter);
  // Transformed, weights take about four times the room.
  const bool weightsStayInCache = 4 * parameterBytes <= target.level3Bytes;

  EarlyCopies biases;
  return rewrite(graph, [&](Rewriter& rewriter, Value old) -> Value {
    if (const Value copy = biases.find(rewriter, old))
      return copy;
    const Value node = rewriter.copy(old);
    std::optional<Convolution> convolution = asConvolution(node);
    if (!convolution || isBuffer(node) || !hasTypesForWinograd(node))
      return node;
    if (consumers.hasOne(old) && isTilingPool(consumers.usersOf(old).front()))
      for (SlidingWindow& window : convolution->windows)
        window.pooledBy = std::max<int64_t>(
            consumers.usersOf(old).front()->maps[0][window.position].coefficient(window.position),
            1);
    const Surroundings around{
        target, context.packsAhead && isInvariant[old->operands[1]->id],
        weightsStayInCache ? target.level3BytesPerCycle : target.memoryBytesPerCycle,
        context.packsAhead ? std::optional(magnifications[old->id]) : std::nullopt};
    if (around.weightsAreAhead && context.optimization == Optimization::Size)
      return node;
    // The gradient of weights on a large image: what one sample transforms stays in cache.
    if (std::ranges::count(node->reduction, kBatch) != 0 && graph.sizes.batch >= kFewestStrips &&
        termsInSample(node) >= kLargeImage)
      return sumOfSamples(
          fastestForm(*asConvolution(perSample(node)), scalarLike(node, 0), around));
    const Value bias = biasAfter(old, consumers, isInvariant);
    return fastestForm(*convolution, bias ? biases.make(rewriter, bias) : scalarLike(node, 0),
                       around);
  });
}

} // namespace nnc
