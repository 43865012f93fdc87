#include "passes/hoist_from_scans.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "graph/scan.h"

#include <algorithm>

namespace nnc {
namespace {

/// What a node of a body depends on, at most.
enum class Needs { Nothing, Operands, State };

std::vector<Needs> needsOf(const Graph& body) {
  std::vector<Needs> needs(body.nodes().size());
  for (const Value argument : argumentsOf(body))
    needs[argument->id] = Needs::Operands;
  needs[argumentsOf(body)[0]->id] = Needs::State;
  for (const Value node : body.nodes())
    for (const Value operand : node->operands)
      needs[node->id] = std::max(needs[node->id], needs[operand->id]);
  return needs;
}

Value hoisted(Value scan, const std::vector<Value>& operands) {
  const Graph& old = *scan->body;
  const std::vector<Value> arguments = argumentsOf(old);
  BodyCopier outside(*operands[0]->graph);
  for (size_t i = 1; i < arguments.size(); ++i)
    outside.define(arguments[i], operands[i]);

  Graph body(old.name, old.sizes);
  BodyCopier inside(body);
  std::vector<Value> passed;
  const auto pass = [&](Value node, Value operand) {
    const std::string name = "argument" + std::to_string(passed.size());
    inside.define(node, input(body, name, node->shape, node->dtype));
    passed.push_back(operand);
  };
  pass(arguments[0], operands[0]);
  const std::vector<Needs> needs = needsOf(old);
  const std::vector<std::vector<Value>> users = old.users();
  const Value next = old.results[0].value;
  const auto needsState = [&](Value node) { return needs[node->id] == Needs::State; };
  for (const Value node : old.nodes())
    if (needs[node->id] == Needs::Operands &&
        (node == next || std::ranges::any_of(users[node->id], needsState)))
      pass(node, outside[node]);
  body.results = {{.name = old.results[0].name, .value = inside[next]}};
  return scanWith(std::move(body), std::move(passed), stepsOf(*scan));
}

} // namespace

Graph hoistFromScans(const Graph& graph, const PassContext& /*context*/) {
  return rewrite(graph, [](Rewriter& rewriter, Value old) {
    return old->op == Op::Scan ? hoisted(old, rewriter.operandsOf(old)) : Value();
  });
}

} // namespace nnc
