#include "schedule/reduction_order.h"

#include "schedule/matrix.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

constexpr int64_t kLargestUnrolledLoop = 8;

/// Whether neighbouring results read the same elements as the variable steps.
bool slidesWindow(Value node, size_t variable) {
  return std::ranges::any_of(node->maps[0], [&](const Affine& index) {
    return index.coefficient(variable) != 0 && index.terms().size() > 1;
  });
}

} // namespace

ReductionOrder reductionOrderOf(Value node) {
  Axes variables = allAxes(node->reduction.size());
  if (!needsLoop(node))
    return {.unrolled = variables};
  if (termsAtOnce(node) > 1)
    variables.pop_back();
  std::erase_if(variables, [&](size_t k) { return node->reduction[k] == 1; });
  std::ranges::sort(variables, {}, [&](size_t k) {
    return std::pair(-strideOfVariable(node, 0, node->rank() + k), k);
  });
  if (variables.size() < 2)
    return {.loops = variables};

  // Unrolling a window lets neighbours share loads. That pays for vectors, but shared broadcasts
  // would push accumulators out of their registers.
  const size_t innermost = variables.back();
  const Extent& extent = node->reduction[innermost];
  if (!extent.isFixed() || isSumOfSquares(node) || extent.fixed() > kLargestUnrolledLoop ||
      (matrixAxesOf(node) && slidesWindow(node, node->rank() + innermost)))
    return {.loops = variables};
  variables.pop_back();
  return {.loops = variables, .unrolled = {innermost}};
}

int64_t partOfLoop(Value node, const ReductionOrder& order, size_t depth, int64_t width) {
  const Dims extents = plannedReduction(node);
  int64_t inner = elementCount(pick(extents, order.unrolled));
  for (size_t i = depth + 1; i < order.loops.size(); ++i)
    inner *= extents[order.loops[i]];
  const int64_t most = std::max<int64_t>(kLongestSum / inner, 1) * width;
  return roundUp(evenPiece(extents[order.loops[depth]], most), width);
}

} // namespace nnc
