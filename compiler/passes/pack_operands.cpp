#include "passes/pack_operands.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/costs.h"
#include "schedule/lanes.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

/// Vectors are taken from `operand` along `variable`.
struct Choice {
  size_t operand = 1;
  size_t variable = 0;
  double cost = 0;
};

class Chooser {
public:
  Chooser(const Graph& graph, const PassContext& context)
      : context_(context), consumers_(graph), isInvariant_(findInvariants(graph)) {}

  std::optional<Choice> choose(Value node) const {
    std::optional<Choice> best;
    for (const size_t operand : {1, 0})
      for (size_t variable = 0; variable < node->domain().size(); ++variable)
        if (const std::optional<double> cost = costOf(node, operand, variable))
          if (!best || *cost < best->cost)
            best = {operand, variable, *cost};
    return best;
  }

  bool mayChangeLayoutOf(Value node) const {
    return consumers_.hasOne(node) && node->kind() != OpKind::Source && node->op != Op::Concat &&
           !consumers_.isPinned(node) && node->storage != Storage::Scratch;
  }

private:
  /// In vector multiply-adds.
  std::optional<double> costOf(Value node, size_t operand, size_t variable) const {
    const Dims domain = plannedDomain(node);
    const Value tensor = node->operands[operand];
    const IndexMap& map = node->maps[operand];
    const IndexMap& other = node->maps[1 - operand];
    const bool isShared = dependsOn(other, variable);
    const auto isLaneAxis = [&](const Affine& index) { return index.coefficient(variable) == 1; };
    if (domain[variable] == 1 || node->domain()[variable] == kBatch || !dependsOn(map, variable))
      return std::nullopt;
    if (hasNarrowOperands(node) && (operand == 0 || isShared)) // Those were chosen for columns.
      return std::nullopt;
    // Only weights are worth rearranging to match the other operand, and only if it is dense there.
    if (isShared && !(isInvariant_[tensor->id] && std::ranges::any_of(other, isLaneAxis)))
      return std::nullopt;
    if (variable >= node->rank() && (!isShared || domain[variable] < context_.target.lanes))
      return std::nullopt;

    // Of several columns, the longest is the one that the neighbouring layers are vectorized along.
    for (size_t axis = 0; axis < node->rank() && !isShared; ++axis)
      if (dependsOn(map, axis) && !dependsOn(other, axis) &&
          plannedSample(node)[axis] > domain[variable])
        return std::nullopt;

    double packed = 1;
    for (size_t v = 0; v < domain.size(); ++v)
      packed *= dependsOn(map, v) ? static_cast<double>(domain[v]) : 1;
    const bool unfoldsWindows =
        packed > 2 * static_cast<double>(elementCount(plannedShape(tensor)));
    if (unfoldsWindows)
      return std::nullopt;

    const double lanes = usefulLanes(domain[variable], context_.target);
    const auto results = static_cast<double>(elementCount(plannedShape(node)));
    double cost = static_cast<double>(elementCount(domain)) / lanes;
    if (isShared)
      cost *= cost::kUnsharedLoadFactor;
    if (variable >= node->rank())
      cost += results * cost::kAcrossLanesInMultiplyAdds;
    else if (consumers_.isResult(node) && rowMajorStrides(node->shape)[variable] != 1)
      cost += results * 2;
    if (!isInvariant_[tensor->id] || !context_.packsAhead)
      cost += packed * (isBuffer(tensor) && !isLaneAxis(map.back()) ? 12 : 4) / lanes;
    return cost;
  }

  const PassContext& context_;
  Consumers consumers_;
  std::vector<bool> isInvariant_;
};

} // namespace

Graph packOperands(const Graph& graph, const PassContext& context) {
  const Chooser chooser(graph, context);
  return rewrite(graph, [&](Rewriter& rewriter, Value old) -> Value {
    if (old->op != Op::Contract || !needsLoop(old) || old->operands[1]->layout.panel)
      return {};
    // Neither a sum of squares nor a product that is seldom computed would repay the copy.
    if (isSumOfSquares(old) || old->storage == Storage::OnDemand)
      return {};
    const std::optional<Choice> choice = chooser.choose(old);
    if (!choice)
      return {};
    const Value node = rewriter.copy(old);
    PlainOperand vectors = plainOperand(node, choice->operand);
    if (vectors.tensor == node->operands[choice->operand] &&
        !chooser.mayChangeLayoutOf(old->operands[choice->operand]))
      vectors.tensor = copyOf(vectors.tensor);
    const Layout::Panel panel{vectors.axisOf(choice->variable), context.target.lanes};

    Operation packed = *old;
    packed.maps = {old->maps[1 - choice->operand], vectors.map};
    return rewriter.graph().add(packed,
                                {node->operands[1 - choice->operand],
                                 stored(vectors.tensor, Storage::Memory, {.panel = panel})});
  });
}

} // namespace nnc
