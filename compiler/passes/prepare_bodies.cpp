#include "passes/prepare_bodies.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "graph/scan.h"
#include "passes/split_packing.h"

#include <map>
#include <set>

namespace nnc {
namespace {

/// The body with a parameter for each operand that is the same in all steps, and of a fixed shape.
Graph withWeights(Value scan) {
  const std::vector<Value> arguments = argumentsOf(*scan->body);
  std::set<size_t> weights;
  for (size_t i = 1; i < arguments.size(); ++i)
    if (!isSequence(*scan, i) && isFixed(arguments[i]->shape))
      weights.insert(arguments[i]->id);
  Graph body = rewrite(*scan->body, [&](Rewriter& rewriter, Value old) {
    Operation operation = *old;
    operation.op = weights.contains(old->id) ? Op::Param : old->op;
    return rewriter.copy(old, operation);
  });
  body.sizes = scan->graph->sizes;
  return body;
}

Value prepared(Value scan, const std::vector<Value>& operands, PassContext context) {
  std::map<std::string, Value> given;
  for (size_t i = 0; const Value argument : argumentsOf(*scan->body))
    given[argument->name] = operands[i++];
  context.packsAhead = true;
  auto [pack, body] = splitPacking(runPasses(
      withWeights(scan), defaultPipeline(context.optimization, context.isForGpu), context));

  BodyCopier ahead(*operands[0]->graph);
  for (const Value weights : pack.nodesOf(Op::Param))
    ahead.define(weights, given.at(weights->name));
  for (const Result& packed : pack.results)
    given[packed.name] = ahead[packed.value];
  std::vector<Value> passed;
  for (const Value argument : argumentsOf(body))
    passed.push_back(given.at(argument->name));
  return stored(scanWith(std::move(body), std::move(passed), stepsOf(*scan)), scan->storage);
}

} // namespace

Graph prepareBodies(const Graph& graph, const PassContext& context) {
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    return old->op == Op::Scan ? prepared(old, rewriter.operandsOf(old), context) : Value();
  });
}

} // namespace nnc
