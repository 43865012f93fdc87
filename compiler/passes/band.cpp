#include "passes/band.h"

#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "target/matrix.h"
#include "target/stage.h"

#include <algorithm>
#include <set>

namespace nnc {
namespace {

constexpr int64_t kMostRecomputedTerms = 24;

/// Whether `window` reads each channel of a large product apart from the others.
bool gainsFromBands(Value window, const Consumers& consumers, const Target& target) {
  const Value operand = window->operands[0];
  if (operand->storage != Storage::Memory || operand->op == Op::Concat || operand->layout.panel ||
      !consumers.hasOne(operand) || operand->rank() != window->rank() ||
      !scratchStagesOf(operand).empty())
    return false;
  const std::optional<MatrixAxes> axes = matrixAxesOf(anchorOf(operand));
  if (!axes || !axes->groups.empty() ||
      window->maps[0][axes->columns].asVariable() != axes->columns ||
      isBatched(operand->shape) != isBatched(window->shape))
    return false;
  // Neighbouring bands both compute the rows between them, which a cheap product can afford.
  const bool isOneBand = bandOf(operand, *axes, target) == plannedSample(operand);
  return plannedBytes(operand) > 4 * target.level1Bytes &&
         (isOneBand || termsInSample(anchorOf(operand)) <= kMostRecomputedTerms);
}

} // namespace

Graph band(const Graph& graph, const PassContext& context) {
  const Consumers consumers(graph);
  std::set<size_t> banded;
  for (const Value root : graph.nodes()) {
    if (root->storage != Storage::Memory || !scratchStagesOf(root).empty())
      continue;
    std::vector<Value> reductions = nodesOfStage(root);
    std::erase_if(reductions, [](Value node) { return node->kind() != OpKind::Reduction; });
    if (reductions.size() != 1)
      continue;
    const Value window = reductions.front();
    if (window->shape == root->shape && !matrixAxesOf(window) && !isTransform(window) &&
        !readsOnce(window, 0) && gainsFromBands(window, consumers, context.target))
      banded.insert(window->operands[0]->id);
  }
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    Operation operation = *old;
    if (banded.contains(old->id))
      operation.storage = Storage::Scratch;
    return rewriter.copy(old, operation);
  });
}

} // namespace nnc
