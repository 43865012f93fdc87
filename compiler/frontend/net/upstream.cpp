#include "frontend/net/upstream.h"

namespace nnc {

std::vector<Value> parametersUpstreamOf(const Graph& graph, const std::vector<Result>& results) {
  std::vector<bool> isUpstream(graph.nodes().size());
  for (const Result& result : results)
    isUpstream[result.value->id] = true;
  for (size_t id = isUpstream.size(); id-- > 0;)
    if (isUpstream[id])
      for (const Value operand : graph.nodes()[id]->operands)
        isUpstream[operand->id] = true;
  std::vector<Value> parameters = graph.nodesOf(Op::Param);
  std::erase_if(parameters, [&](Value node) { return !isUpstream[node->id]; });
  return parameters;
}

} // namespace nnc
