#include "passes/round_operands.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/stage.h"

#include <map>

namespace nnc {

Graph roundOperands(const Graph& graph, const PassContext& context) {
  if (context.precision != Precision::BF16 || context.isForGpu)
    return pruned(graph);
  const std::vector<bool> isInvariant = findInvariants(graph);
  const bool hasInstruction = context.target.dotFor(DType::BF16, DType::BF16).has_value();
  std::map<std::pair<size_t, DType>, Value> copies;
  const auto rounded = [&](Value x, DType dtype) {
    Value& copy = copies[{x->id, dtype}];
    if (!copy)
      copy = cast(cast(x, DType::BF16), dtype);
    return copy;
  };
  return rewrite(graph, [&](Rewriter& rewriter, Value old) -> Value {
    if (old->op != Op::Contract || old->dtype != DType::F32 || !needsLoop(old) ||
        hasNarrowOperands(old) || old->operands[1]->layout.panel ||
        !(hasColumns(old, 0) || hasColumns(old, 1)) || (isInvariant[old->id] && context.packsAhead))
      return {};
    const size_t weights = isInvariant[old->operands[0]->id] ? 0 : 1;
    const bool staysNarrow =
        context.packsAhead && isInvariant[old->operands[weights]->id] && hasColumns(old, weights);
    const size_t second = staysNarrow ? weights : 1;
    Operation product = *old;
    product.maps = {old->maps[1 - second], old->maps[second]};
    const std::vector<Value> operands = rewriter.operandsOf(old);
    return rewriter.graph().add(
        product,
        {rounded(operands[1 - second], staysNarrow && hasInstruction ? DType::BF16 : DType::F32),
         rounded(operands[second], staysNarrow ? DType::BF16 : DType::F32)});
  });
}

} // namespace nnc
