#include "passes/hoist_from_scans.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "graph/scan.h"

#include <algorithm>
#include <ranges>

namespace nnc {
namespace {

/// What a node of a body depends on, at most.
enum class Needs { Nothing, Invariants, Sequences, State };

std::vector<Needs> needsOf(const Node& scan) {
  std::vector<Needs> needs(scan.body->nodes().size());
  const std::vector<Value> arguments = argumentsOf(*scan.body);
  needs[arguments[0]->id] = Needs::State;
  for (size_t i = 1; i < arguments.size(); ++i)
    needs[arguments[i]->id] = isSequence(scan, i) ? Needs::Sequences : Needs::Invariants;
  for (const Value node : scan.body->nodes())
    for (const Value operand : node->operands)
      needs[node->id] = std::max(needs[node->id], needs[operand->id]);
  return needs;
}

/// By node id: whether it is known before the loop. What is computed for all steps has to be stored
/// and read again, which only reductions repay, and work that leaves no more sequences than it
/// takes.
std::vector<bool> findKnown(const Node& scan, const std::vector<std::vector<Value>>& users) {
  const std::vector<Needs> needs = needsOf(scan);
  std::vector<bool> isKnown(needs.size());
  const auto known = [&](Value node) -> bool { return isKnown[node->id]; };
  for (const Value node : std::views::reverse(scan.body->nodes()))
    if (needs[node->id] == Needs::Sequences)
      isKnown[node->id] = node->op == Op::Input || node->kind() == OpKind::Reduction ||
                          std::ranges::any_of(users[node->id], known);
  const auto isUsedUp = [&](Value x) {
    return needs[x->id] < Needs::Sequences || (known(x) && users[x->id].size() == 1);
  };
  for (const Value node : scan.body->nodes())
    if (needs[node->id] == Needs::Invariants ||
        (needs[node->id] == Needs::Sequences && std::ranges::all_of(node->operands, isUsedUp)))
      isKnown[node->id] = true;
  return isKnown;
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
  const std::vector<std::vector<Value>> users = old.users();
  const std::vector<bool> isKnown = findKnown(*scan, users);
  const Value next = old.results[0].value;
  const auto staysInside = [&](Value node) { return !isKnown[node->id]; };
  for (const Value node : old.nodes())
    if (isKnown[node->id] && (node == next || std::ranges::any_of(users[node->id], staysInside)))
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
