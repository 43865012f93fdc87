#include "passes/fold_scales.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"

#include <map>
#include <utility>

namespace nnc {
namespace {

/// `product + shift`, where the shift, if there is one, is the same in every call.
struct ShiftedProduct {
  Value product;
  Value shift;
};

/// `product * scale` with the scale in the weights, if it varies only as they do.
Value scaledProduct(Value product, Value scale) {
  const PlainOperand weights = plainOperand(product, 1);
  IndexMap map(scale->rank());
  for (size_t axis = 0; axis < scale->rank(); ++axis) {
    if (scale->shape[axis] == 1)
      continue;
    if (!dependsOn(weights.map, axis))
      return {};
    map[axis] = Affine::variable(weights.axisOf(axis));
  }
  Graph& graph = *product->graph;
  const Value scaled = weights.tensor * view(scale, weights.tensor->shape, map);
  const Origin scaler = std::exchange(graph.origin, product->origin);
  const Value result = contract(product->operands[0], product->maps[0], scaled, weights.map,
                                product->shape, product->reduction);
  graph.origin = scaler;
  return result;
}

std::optional<ShiftedProduct> extend(const ShiftedProduct& chain, Op op, Value weight) {
  if (op == Op::Add)
    return ShiftedProduct{chain.product, chain.shift ? chain.shift + weight : weight};
  if (op == Op::Sub)
    return ShiftedProduct{chain.product, chain.shift ? chain.shift - weight : -weight};
  const Value product = op == Op::Mul ? scaledProduct(chain.product, weight) : Value();
  if (!product)
    return std::nullopt;
  return ShiftedProduct{product, chain.shift ? chain.shift * weight : Value()};
}

/// Whether the node is the last step of a softmax: powers times the reciprocal of their sum.
bool normalizes(Value node) {
  if (node->op != Op::Mul || node->operands[0]->op != Op::Exp || node->operands[1]->op != Op::Div)
    return false;
  const Value sum = node->operands[1]->operands[1];
  return sum->op == Op::Reduce && sum->operands[0] == node->operands[0];
}

/// Null unless the product has fewer elements to scale than its first operand.
Value normalizeAfter(Value product) {
  const Value weights = product->operands[0];
  if (elementCount(plannedShape(product)) >= elementCount(plannedShape(weights)))
    return {};
  const Value scale = scaleOfSums(weights->operands[1], product, 0);
  return scale ? product->graph->add(*product, {weights->operands[0], product->operands[1]}) * scale
               : Value();
}

} // namespace

Graph foldScales(const Graph& graph, const PassContext& context) {
  const Consumers consumers(graph);
  const std::vector<bool> isInvariant = findInvariants(graph);
  std::map<size_t, ShiftedProduct> chains;
  return rewrite(graph, [&](Rewriter& rewriter, Value old) -> Value {
    if (old->op == Op::Contract && normalizes(old->operands[0]) &&
        consumers.hasOne(old->operands[0]))
      return normalizeAfter(rewriter.copy(old));
    if (context.packsAhead && old->op == Op::Contract && isInvariant[old->operands[1]->id])
      return (chains[old->id] = {rewriter.copy(old), {}}).product;
    if (old->kind() != OpKind::Elementwise || old->operands.size() != 2)
      return {};
    const size_t side = old->op != Op::Sub && isInvariant[old->operands[0]->id] ? 1 : 0;
    const Value x = old->operands[side];
    const Value weight = old->operands[1 - side];
    if (!chains.contains(x->id) || !consumers.hasOne(x) || isBroadcast(x, old) ||
        !isInvariant[weight->id])
      return {};
    const std::optional<ShiftedProduct> chain = extend(chains[x->id], old->op, rewriter[weight]);
    if (!chain)
      return {};
    chains[old->id] = *chain;
    return chain->shift ? chain->product + chain->shift : chain->product;
  });
}

} // namespace nnc
