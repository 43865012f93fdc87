#include "compile/value_range.h"

#include "frontend/layers/activation.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace nnc {
namespace {

ValueRange hull(ValueRange a, ValueRange b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

ValueRange exactly(double value) {
  return {value, value};
}

ValueRange product(ValueRange a, ValueRange b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [least, most] = std::minmax({times(a.least, b.least), times(a.least, b.most),
                                          times(a.most, b.least), times(a.most, b.most)});
  return {least, most};
}

ValueRange rangeOfReduction(Value node, ValueRange terms) {
  if (node->combiner == Op::Max || node->combiner == Op::Min)
    return terms;
  const Extent count = productOf(node->reduction);
  if (node->combiner != Op::Add || !count.isFixed())
    return {};
  return product(terms, {0, static_cast<double>(count.fixed())});
}

/// `known` has the ranges of all earlier nodes.
ValueRange rangeOfNode(Value node, std::span<const ValueRange> known) {
  const auto operand = [&](size_t i) { return known[node->operands[i]->id]; };
  switch (node->op) {
  case Op::Constant:
    return node->splat() ? exactly(static_cast<double>(node->splat().value_or(0))) : ValueRange{};
  case Op::Sigmoid:
  case Op::Less:
  case Op::Equal:
    return {0, 1};
  case Op::Tanh:
  case Op::Erf:
    return {operand(0).least >= 0 ? 0.0 : -1.0, 1};
  case Op::Exp:
    return {std::exp(operand(0).least), std::exp(operand(0).most)};
  case Op::Neg:
    return {-operand(0).most, -operand(0).least};
  case Op::Add:
    return {operand(0).least + operand(1).least, operand(0).most + operand(1).most};
  case Op::Sub:
    return {operand(0).least - operand(1).most, operand(0).most - operand(1).least};
  case Op::Mul:
    return product(operand(0), operand(1));
  case Op::Div:
    if (activationOf(node).kind == Activation::Kind::Softmax)
      return {0, 1};
    return operand(1).least > 0 ? product(operand(0), {1 / operand(1).most, 1 / operand(1).least})
                                : ValueRange{};
  case Op::Max:
    return {std::max(operand(0).least, operand(1).least),
            std::max(operand(0).most, operand(1).most)};
  case Op::Min:
    return {std::min(operand(0).least, operand(1).least),
            std::min(operand(0).most, operand(1).most)};
  case Op::Select:
    return hull(operand(1), operand(2));
  case Op::IfTraining:
    return operand(1);
  case Op::Cast:
  case Op::Detach:
  case Op::Reshape:
    return operand(0);
  case Op::Round:
    return {std::floor(operand(0).least), std::ceil(operand(0).most)};
  case Op::View:
  case Op::Gather:
    return hull(operand(0), exactly(node->fill));
  case Op::Concat: {
    ValueRange all = operand(0);
    for (const Value part : node->operands)
      all = hull(all, known[part->id]);
    return all;
  }
  case Op::Reduce:
    return rangeOfReduction(node, operand(0));
  default:
    return {};
  }
}

} // namespace

ValueRange rangeOf(Value tensor) {
  std::vector<ValueRange> ranges;
  for (const Value node : std::span(tensor->graph->nodes()).first(tensor->id + 1))
    ranges.push_back(rangeOfNode(node, ranges));
  return ranges.back();
}

} // namespace nnc
