#include "passes/pool_first.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"

#include <algorithm>

namespace nnc {
namespace {

/// Whether `step` never lets a smaller element of a window of `pool` overtake a larger one.
bool keepsWinner(Value step, Value pool) {
  const bool isMonotonic =
      step->op == Op::Add || step->op == Op::Max || step->op == Op::Min ||
      (step->op == Op::RoundWithin && step->dtype == pool->dtype && step->dtype == DType::F32) ||
      (step->op == Op::Mul && isFloat(step->dtype) && step->operands[1]->splat().value_or(0) > 0);
  if (!isMonotonic || isBroadcast(step->operands[0], step) || step->rank() != pool->rank())
    return false;
  const Value other = step->operands[1];
  return std::ranges::all_of(allAxes(other->rank()), [&](size_t axis) {
    return other->shape[axis] == 1 ||
           (pool->maps[0][axis].asVariable() == axis && pool->shape[axis] == step->shape[axis]);
  });
}

/// A window that lies wholly outside yields -inf, which the steps would then change.
bool windowsAreNeverEmpty(Value pool) {
  const std::vector<Layout::Margin> overhang = overhangOf(pool, 0);
  return std::ranges::all_of(allAxes(overhang.size()), [&](size_t axis) {
    const int64_t reach = std::max(overhang[axis].before, overhang[axis].after);
    return reach == 0 || std::ranges::any_of(pool->maps[0][axis].terms(), [&](Affine::Term term) {
             return term.variable >= pool->rank() && term.coefficient == 1 &&
                    isAlwaysAtMost(reach + 1, pool->domain()[term.variable]);
           });
  });
}

/// `pool` of a product that treats each position alone, as the product of the pooled operand.
Value sumBeforeProduct(Value pool, Value product) {
  if (product->op != Op::Contract || !isFloat(product->dtype) || product->rank() != pool->rank() ||
      overhangs(product, 0))
    return {};
  const Value image = product->operands[0];
  Shape shape = image->shape;
  IndexMap map = variables(image->rank());
  IndexMap renumbered =
      joined(IndexMap(pool->rank()), variables(pool->reduction.size(), image->rank()));
  for (size_t axis = 0; axis < pool->rank(); ++axis) {
    if (pool->maps[0][axis].asVariable() == axis && pool->shape[axis] == product->shape[axis])
      continue;

    const auto usesOtherAxis = [&](Affine::Term term) {
      return term.variable < pool->rank() && term.variable != axis;
    };
    const size_t place =
        std::ranges::find(product->maps[0], Affine::variable(axis)) - product->maps[0].begin();
    if (place == image->rank() || image->shape[place] != product->shape[axis] ||
        shape[place] == kBatch || dependsOn(product->maps[1], axis) ||
        !isUsedOnce(product->maps[0], axis) ||
        std::ranges::any_of(pool->maps[0][axis].terms(), usesOtherAxis))
      return {};
    renumbered[axis] = Affine::variable(place);
    map[place] = pool->maps[0][axis].substitute(renumbered);
    shape[place] = pool->shape[axis];
  }
  const Value pooled = reduce(Op::Add, image, map, shape, pool->reduction);
  product->graph->origin = product->origin;
  return contract(pooled, product->maps[0], product->operands[1], product->maps[1], pool->shape,
                  product->reduction);
}

} // namespace

Graph poolFirst(const Graph& graph, const PassContext& /*context*/) {
  const Consumers consumers(graph);
  return rewrite(graph, [&](Rewriter& rewriter, Value pool) -> Value {
    if (pool->op == Op::Reduce && pool->combiner == Op::Add &&
        consumers.hasOne(pool->operands[0]) &&
        elementCount(plannedSample(pool)) < elementCount(plannedSample(pool->operands[0])))
      return sumBeforeProduct(rewriter.copy(pool), rewriter[pool->operands[0]]);
    if (pool->op != Op::Reduce || pool->combiner != Op::Max || !windowsAreNeverEmpty(pool))
      return {};
    std::vector<Value> steps;
    Value x = pool->operands[0];
    for (; consumers.hasOne(x) && keepsWinner(x, pool); x = x->operands[0])
      steps.insert(steps.begin(), x);
    Value result = rewriter.graph().add(*pool, {rewriter[x]});
    for (const Value step : steps) {
      rewriter.graph().origin = step->origin;
      std::vector<Value> operands = rewriter.operandsOf(step);
      operands[0] = result;
      result = elementwise(step->op, {operands.begin(), operands.end()});
    }
    return result;
  });
}

} // namespace nnc
