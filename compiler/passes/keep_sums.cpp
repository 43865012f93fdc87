#include "passes/keep_sums.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "graph/scan.h"

#include <algorithm>

namespace nnc {
namespace {

bool fitsBeside(Value x, Value state) {
  return x->dtype == state->dtype && x->rank() == state->rank() && x->rank() > 0 &&
         x->shape.back().isFixed() && state->shape.back().isFixed() &&
         std::equal(x->shape.begin(), x->shape.end() - 1, state->shape.begin());
}

Value alongLastAxis(Value x, const Extent& start, const Extent& count) {
  return slice(x, x->rank() - 1, start, count);
}

} // namespace

std::vector<Value> sumsToKeep(const Graph& body) {
  const std::vector<std::vector<Value>> users = body.users();
  const auto isOnlyAddedTo = [&](Value x) {
    const std::vector<Value>& readers = users[x->id];
    return readers.size() == 1 && readers[0]->op == Op::Add && readers[0]->shape == x->shape;
  };
  std::vector<Value> sums;
  for (Value sum : body.nodesOf(Op::Contract)) {
    while (isOnlyAddedTo(sum))
      sum = users[sum->id][0];
    if (isFloat(sum->dtype) && fitsBeside(sum, body.results[0].value) &&
        std::ranges::count(sums, sum) == 0)
      sums.push_back(sum);
  }
  std::ranges::sort(sums, {}, &Node::id);
  return sums;
}

Value scanKeepingSums(const Node& scan, std::vector<Value> operands) {
  const Graph& old = *scan.body;
  const std::vector<Value> arguments = argumentsOf(old);
  const std::vector<Value> sums = sumsToKeep(old);
  if (sums.empty()) // The state may then be a scalar, which has no last axis.
    return operands[0]->graph->add(scan, operands);
  const Extent own = arguments[0]->shape.back();
  Extent length = own;
  for (const Value sum : sums)
    length = length + sum->shape.back();
  operands[0] = alongLastAxis(operands[0], 0, length);

  Graph body(old.name, old.sizes);
  body.origin = scan.origin;
  BodyCopier copies(body);
  const Value state = input(body, arguments[0]->name, operands[0]->shape, scan.dtype);
  copies.define(arguments[0], alongLastAxis(state, 0, own));
  for (size_t i = 1; i < arguments.size(); ++i)
    copies.define(arguments[i], body.add(*arguments[i], {}));
  const Value next = old.results[0].value;
  const size_t axis = next->rank() - 1;
  // One concatenation, so that all parts are computed in place.
  std::vector<Value> parts = joined(
      next->op == Op::Concat && next->axis == axis ? next->operands : std::vector{next}, sums);
  for (Value& part : parts)
    part = copies[part];
  body.results = {{.name = old.results[0].name, .value = concat(parts, axis)}};
  return scanWith(std::move(body), std::move(operands), stepsOf(scan));
}

Value ownStates(const Node& scan, Value keeping) {
  return alongLastAxis(keeping, 0, scan.shape.back());
}

std::vector<Value> keptSums(const Node& scan, Value keeping) {
  const Value afterSteps = slice(keeping, 0, 1, stepsOf(scan));
  std::vector<Value> sums = sumsToKeep(*scan.body);
  Extent start = scan.shape.back();
  for (Value& sum : sums) {
    sum = alongLastAxis(afterSteps, start, sum->shape.back());
    start = start + sum->shape.back();
  }
  return sums;
}

} // namespace nnc
