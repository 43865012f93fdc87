#include "schedule/members.h"

#include "schedule/matrix.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

constexpr int64_t kMostRecomputedTerms = 24;

/// The stage's only reduction, if that slides overlapping windows over its operand.
Value slidingWindowOf(Value root) {
  std::vector<Value> reductions = nodesOfStage(root);
  std::erase_if(reductions, [](Value node) { return node->kind() != OpKind::Reduction; });
  if (reductions.size() != 1 || root->op == Op::Scatter)
    return {};
  const Value window = reductions.front();
  const bool slides = window->shape == root->shape && !matrixAxesOf(window) &&
                      !isTransform(window) && !readsOnce(window, 0);
  return slides ? window : Value();
}

/// Whether `window` reads each channel of a large product apart from the others.
bool gainsFromBands(Value window, const Target& target) {
  const Value operand = window->operands[0];
  if (operand->storage != Storage::Memory || operand->op == Op::Concat || operand->layout.panel ||
      operand->rank() != window->rank() || !scratchStagesOf(operand).empty())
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

std::vector<Member> membersOf(const Graph& graph, const Target& target) {
  std::vector<size_t> uses(graph.nodes().size());
  for (const Value node : graph.nodes())
    for (const Value operand : node->operands)
      ++uses[operand->id];
  for (const Result& result : graph.results)
    ++uses[result.value->id];

  std::vector<Member> members;
  std::vector<bool> isBanded(graph.nodes().size());
  for (const Value root : graph.nodes()) {
    if (root->storage != Storage::Memory || root->kind() == OpKind::Source)
      continue;
    Member& member = members.emplace_back(Member{root, scratchStagesOf(root)});
    if (!member.inner.empty() || target.mostGroupMembers == 1)
      continue;
    const Value window = slidingWindowOf(root);
    if (window && uses[window->operands[0]->id] == 1 && gainsFromBands(window, target)) {
      member.inner = {window->operands[0]};
      isBanded[window->operands[0]->id] = true;
    }
  }
  std::erase_if(members, [&](const Member& member) { return isBanded[member.root->id]; });
  return members;
}

} // namespace nnc
