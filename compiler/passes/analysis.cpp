#include "passes/analysis.h"

#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>
#include <set>

namespace nnc {
namespace {

bool isPlain(const IndexMap& map, const Shape& shape, const Shape& domain) {
  std::set<size_t> seen;
  for (size_t axis = 0; axis < map.size(); ++axis) {
    const std::optional<size_t> variable = map[axis].asVariable();
    if (variable ? domain[*variable] != shape[axis] || !seen.insert(*variable).second
                 : map[axis] != 0 || shape[axis] != 1)
      return false;
  }
  return true;
}

} // namespace

Consumers::Consumers(const Graph& graph) : users_(graph.users()), isResult_(users_.size()) {
  for (const Result& result : graph.results)
    isResult_[result.value->id] = true;
}

bool Consumers::isPinned(Value node) const {
  const auto isScan = [](Value x) { return x->op == Op::Scan; };
  return isResult(node) || node->op == Op::Scatter || isScan(node) ||
         std::ranges::any_of(usersOf(node), isScan);
}

bool Consumers::isPart(Value node) const {
  return std::ranges::any_of(usersOf(node), [](Value user) { return user->op == Op::Concat; });
}

std::vector<bool> findInvariants(const Graph& graph) {
  std::vector<bool> invariant(graph.nodes().size());
  for (const Value node : graph.nodes())
    invariant[node->id] =
        node->op != Op::Input && node->op != Op::Label && node->op != Op::Scan &&
        node->op != Op::Size && isFixed(node->domain()) &&
        std::ranges::all_of(node->operands, [&](Value operand) { return invariant[operand->id]; });
  return invariant;
}

Value withTypeOfOperands(Value movement, const std::vector<Value>& operands) {
  Operation operation = *movement;
  operation.dtype = operands.front()->dtype;
  return operands.front()->graph->add(operation, operands);
}

Value scaleOfSums(Value scale, Value product, size_t operand) {
  if (const std::optional<Number> number = scale->splat())
    return scalarLike(scale, *number);
  const std::vector<Layout::Margin> overhang = overhangOf(product, operand);
  IndexMap map(scale->rank());
  Shape shape(product->rank(), 1);
  for (size_t axis = 0; axis < scale->rank(); ++axis) {
    if (scale->shape[axis] == 1)
      continue;
    map[axis] = product->maps[operand][axis];
    for (const Affine::Term& term : map[axis].terms()) {
      if (term.variable >= product->rank() || overhang[axis] != Layout::Margin{})
        return {};
      shape[term.variable] = product->shape[term.variable];
    }
  }
  return view(scale, shape, map);
}

bool hasColumns(Value contraction, size_t operand) {
  const IndexMap& own = contraction->maps[operand];
  return std::ranges::any_of(allAxes(contraction->rank()), [&](size_t axis) {
    const auto isAxis = [&](const Affine& index) { return index.coefficient(axis) != 0; };
    const auto slides = [&](const Affine& index) {
      return isAxis(index) && index.terms().back().variable >= contraction->rank();
    };
    return contraction->shape[axis] != 1 && contraction->shape[axis] != kBatch &&
           dependsOn(own, axis) && std::ranges::none_of(own, slides) &&
           !dependsOn(contraction->maps[1 - operand], axis);
  });
}

size_t PlainOperand::axisOf(size_t variable) const {
  return std::ranges::find(map, Affine::variable(variable)) - map.begin();
}

PlainOperand plainOperand(Value contraction, size_t operand) {
  const Value tensor = contraction->operands[operand];
  const IndexMap& map = contraction->maps[operand];
  const Shape domain = contraction->domain();
  if (isPlain(map, tensor->shape, domain))
    return {tensor, map};

  Axes used = allAxes(domain.size());
  std::erase_if(used, [&](size_t variable) { return !dependsOn(map, variable); });
  std::ranges::sort(used, {}, [&](size_t v) { return std::pair(domain[v] != kBatch, v); });
  Shape shape;
  IndexMap plain;
  IndexMap renumbered(domain.size());
  for (const size_t variable : used) {
    renumbered[variable] = Affine::variable(shape.size());
    shape.push_back(domain[variable]);
    plain.push_back(Affine::variable(variable));
  }
  return {view(tensor, shape, substitute(map, renumbered)), plain};
}

} // namespace nnc
