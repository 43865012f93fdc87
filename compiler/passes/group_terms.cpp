#include "passes/group_terms.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/whole_numbers.h"
#include "schedule/matrix.h"

#include <algorithm>

namespace nnc {
namespace {

/// A longer variable is usually the channels, which the layer before writes side by side anyway.
/// That is worth this much padding.
constexpr double kLeastUseOfLongest = 0.8;

/// Whether the variable's terms can be neighbours in memory, and any that are added give zero.
bool mayBeGrouped(Value product, size_t variable, int64_t terms) {
  const IndexMap& map = product->maps[0];
  const auto index = std::ranges::find(
      map, 1, [&](const Affine& candidate) { return candidate.coefficient(variable); });
  const Extent extent = product->domain()[variable];
  if (index == map.end() || !isUsedOnce(map, variable) || !extent.isFixed() || extent == 1 ||
      !dependsOn(product->maps[1], variable))
    return false;
  // A float that meets a weight of zero may still be NaN.
  return isInteger(product->dtype) || extent.fixed() % terms == 0 ||
         (index->asVariable() && product->operands[0]->shape[index - map.begin()] == extent);
}

std::optional<size_t> variableToGroup(Value product, int64_t terms) {
  const Dims domain = plannedDomain(product);
  Axes variables = allAxes(domain.size());
  std::erase_if(variables, [&](size_t variable) {
    return variable < product->rank() || !mayBeGrouped(product, variable, terms);
  });
  if (variables.empty())
    return std::nullopt;
  return std::ranges::max(variables, {}, [&](size_t variable) {
    const double use = static_cast<double>(domain[variable]) /
                       static_cast<double>(roundUp(domain[variable], terms));
    return std::tuple(std::min(use, kLeastUseOfLongest), domain[variable], variable);
  });
}

Value grouped(Value product, size_t variable, int64_t terms) {
  const Value packed = product->operands[1];
  const PlainOperand weights = plainOperand(product, 1);
  const size_t axis = weights.axisOf(variable);
  const Affine term = Affine::variable(product->domain().size());

  Shape shape = joined(packed->shape, {terms});
  shape[axis] = ceilDiv(shape[axis], terms);
  IndexMap ofPacked = variables(packed->rank());
  ofPacked[axis] = ofPacked[axis] * terms + Affine::variable(packed->rank());
  Layout::Panel panel = *packed->layout.panel;
  panel.depth = terms;
  const Value deeper = stored(view(stored(packed, Storage::Inline), shape, ofPacked),
                              packed->storage, {.panel = panel});

  Operation operation = *product;
  IndexMap values = variables(product->domain().size());
  values[variable] = values[variable] * terms + term;
  operation.reduction[variable - product->rank()] = shape[axis];
  operation.reduction.emplace_back(terms);
  operation.maps = {substitute(product->maps[0], values), joined(weights.map, {term})};
  return product->graph->add(operation, {product->operands[0], deeper});
}

} // namespace

Graph groupTerms(const Graph& graph, const PassContext& context) {
  return rewrite(graph, [&](Rewriter& rewriter, Value old) -> Value {
    if (!matrixAxesOf(old) || termsAtOnce(old) > 1 || old->operands[1]->kind() == OpKind::Source)
      return {};
    const std::optional<MatrixInstruction> dot =
        context.target.dotFor(old->operands[0]->dtype, old->operands[1]->dtype);
    const std::optional<size_t> variable = dot && dot->terms > 1 &&
                                                   isExactWith(*dot, old->operands[1]) &&
                                                   bytesOf(old->dtype) == bytesOf(DType::I32)
                                               ? variableToGroup(old, dot->terms)
                                               : std::nullopt;
    return variable ? grouped(rewriter.copy(old), *variable, dot->terms) : Value();
  });
}

} // namespace nnc
