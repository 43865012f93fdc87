#include "frontend/layers/activation.h"

#include "graph/build.h"

#include <algorithm>
#include <limits>

namespace nnc {
namespace {

/// At most 0, so that exp cannot overflow. The shift cancels, and so needs no gradient.
Value belowMaximum(Value x, size_t axis) {
  return x - detach(reduceAxes(Op::Max, x, {axis}));
}

/// An operand of `node` if that is an `op`, else null.
Value operandOf(Value node, Op op, size_t operand = 0) {
  return node && node->op == op ? node->operands[operand] : Value();
}

/// Matches the sum in a softmax's denominator, which must be that of `shifted`.
Activation softmaxOf(Value shifted, Value sum) {
  const Value x = operandOf(shifted, Op::Sub);
  if (!x || operandOf(operandOf(sum, Op::Reduce), Op::Exp) != shifted ||
      operandOf(operandOf(shifted->operands[1], Op::Detach), Op::Reduce) != x)
    return {};
  const size_t axis = std::ranges::mismatch(x->shape, sum->shape).in1 - x->shape.begin();
  const bool sumsOneAxis =
      sum->combiner == Op::Add && axis < x->rank() && sum->reduction == Shape{x->shape[axis]};
  return sumsOneAxis ? Activation{Activation::Kind::Softmax, x, axis} : Activation();
}

/// `x`, if `node` is `x < 0`.
Value testedForNegative(Value node) {
  const Value bound = operandOf(node, Op::Less, 1);
  return bound && bound->splat() == 0.0 ? node->operands[0] : Value();
}

Activation thresholdOf(Value y) {
  const Value x = testedForNegative(operandOf(y, Op::Sub, 1));
  if (x && (y->operands[0]->splat() == 1.0 || operandOf(y->operands[0], Op::Less, 1) == x))
    return {Activation::Kind::Threshold, x};
  return {};
}

} // namespace

Value softmax(Value x, size_t axis) {
  const Value powers = exp(belowMaximum(x, axis));
  return powers / reduceAxes(Op::Add, powers, {axis});
}

Value softmaxOrZeros(Value x, size_t axis) {
  const Value largest = detach(reduceAxes(Op::Max, x, {axis}));
  const Value powers = exp(x - maximum(largest, std::numeric_limits<float>::lowest()));
  return powers * (1 / maximum(1, reduceAxes(Op::Add, powers, {axis})));
}

Value logSoftmax(Value x, size_t axis) {
  const Value shifted = belowMaximum(x, axis);
  return shifted - log(reduceAxes(Op::Add, exp(shifted), {axis}));
}

Value softplus(Value x) {
  const Value isPositive = less(0, x);
  return select(isPositive, x, 0) + log1p(exp(select(isPositive, -x, x)));
}

Value softsign(Value x) {
  return x / (1 + abs(x));
}

Value hardSigmoid(Value x, double slope, double offset) {
  return minimum(maximum(x * slope + offset, 0), 1);
}

Value step(Value x) {
  return 1 - less(x, 0);
}

Value sign(Value x) {
  return less(0, x) - less(x, 0);
}

Activation activationOf(Value y) {
  if (y->op == Op::Sigmoid)
    return {Activation::Kind::Sigmoid, y->operands[0]};
  if (const Value quotient = y->op == Op::Log ? y->operands[0] : y; quotient->op == Op::Div)
    return softmaxOf(operandOf(quotient->operands[0], Op::Exp), quotient->operands[1]);
  if (const Value sum = operandOf(operandOf(y, Op::Sub, 1), Op::Log))
    return softmaxOf(y->operands[0], sum);
  return thresholdOf(y);
}

} // namespace nnc
