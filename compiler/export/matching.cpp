#include "export/matching.h"

#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <set>

namespace nnc::exporting {
namespace {

template <typename T>
bool haveSameContents(const std::shared_ptr<T>& first, const std::shared_ptr<T>& second) {
  return first == second || (first && second && *first == *second);
}

/// Unlike `==`, looks at what the pointers in an operation lead to.
bool areAlike(Operation first, const Operation& second) {
  if (!haveSameContents(first.values, second.values) ||
      !haveSameContents(first.parameter.values, second.parameter.values) ||
      (first.body && second.body && !exporting::areAlike(*first.body, *second.body)))
    return false;
  first.values = second.values;
  first.body = second.body;
  // These matter only to training.
  first.parameter = second.parameter;
  first.sharesTies = second.sharesTies;
  return first == second;
}

/// `standsFor` gives the node of the second graph that each of the first's earliest nodes is.
bool areAlike(Value first, Value second, const Arguments& standsFor) {
  std::set<std::pair<size_t, size_t>> seen;
  for (std::vector pending{std::pair(first, second)}; !pending.empty();) {
    const auto [a, b] = pending.back();
    pending.pop_back();
    if (!seen.emplace(a->id, b->id).second)
      continue;
    if (a->id < standsFor.size() ? standsFor[a->id] != b
                                 : a->operands.size() != b->operands.size() || !areAlike(*a, *b))
      return false;
    for (size_t i = 0; i < a->operands.size(); ++i)
      pending.emplace_back(a->operands[i], b->operands[i]);
  }
  return true;
}

} // namespace

Value follow(Value y, std::initializer_list<size_t> operands) {
  for (const size_t operand : operands)
    y = y && operand < y->operands.size() ? y->operands[operand] : Value();
  return y;
}

bool isMadeBy(Value y, const Arguments& arguments,
              const std::function<Value(const Arguments&)>& layer) {
  Graph scratch({}, y->graph->sizes);
  Arguments standIns;
  Arguments given;
  for (const Value x : arguments) {
    standIns.push_back(x ? input(scratch, {}, x->shape, x->dtype) : x);
    if (x)
      given.push_back(x);
  }
  try {
    return areAlike(layer(standIns), y, given);
  } catch (const UserError&) {
    return false;
  }
}

bool areAlike(const Graph& first, const Graph& second) {
  return std::ranges::equal(first.results, second.results, [](const Result& a, const Result& b) {
    return areAlike(a.value, b.value, {});
  });
}

} // namespace nnc::exporting
