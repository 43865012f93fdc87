#include "passes/widen_halves.h"

#include "graph/build.h"
#include "graph/rewrite.h"

namespace nnc {
namespace {

bool computes(Value node) {
  if (node->kind() == OpKind::Source)
    return node->op == Op::Iota || node->op == Op::Size;
  if (node->kind() == OpKind::Movement)
    return node->op == Op::Scatter;
  return node->op != Op::Cast && node->op != Op::Select && node->op != Op::Scan;
}

Value widened(Value x) {
  return isHalf(x->dtype) ? cast(x, DType::F32) : x;
}

} // namespace

Graph widenHalves(const Graph& graph, const PassContext& /*context*/) {
  return rewrite(graph, [](Rewriter& rewriter, Value old) -> Value {
    std::vector<Value> operands = rewriter.operandsOf(old);
    if (old->op == Op::Select)
      return rewriter.graph().add(*old, {widened(operands[0]), operands[1], operands[2]});
    if (!isHalf(old->dtype) || !computes(old))
      return {};
    for (Value& operand : operands)
      operand = widened(operand);
    Operation wide = *old;
    wide.dtype = DType::F32;
    return cast(rewriter.graph().add(std::move(wide), std::move(operands)), old->dtype);
  });
}

} // namespace nnc
