// Arithmetic and activations.

#include "frontend/layers/activation.h"
#include "frontend/net/apply.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"
#include "graph/type_rules.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace nnc::onnx {
namespace {

using Values = std::vector<Value>;

/// Whole powers up to this are multiplied out, which is exact and needs no logarithm.
constexpr double kMaxMultipliedPower = 64;

template <Op kOp>
Value primitive(Value x, const Call& /*call*/) {
  return elementwise(kOp, {x});
}

void preludeBlock(Call& call, std::string_view name,
                  const std::map<std::string, double>& options = {}) {
  call.yield(applyLayer(name, {call.input(0)}, options));
}

Value relu(Value x, const Call& /*call*/) {
  return maximum(x, 0);
}

Value reciprocal(Value x, const Call& /*call*/) {
  return 1 / x;
}

Value selu(Value x, const Call& call) {
  return applyLayer("elu", {x}, {{"alpha", call.number("alpha", 1.6732632423543772)}}) *
         call.number("gamma", 1.0507009873554805);
}

Value celu(Value x, const Call& call) {
  const double alpha = call.number("alpha", 1);
  return select(less(0, x), x, expm1(minimum(0, x) / alpha) * alpha);
}

Value gelu(Value x, const Call& call) {
  if (call.text("approximate", "none") == "none")
    return applyLayer("gelu", {x});
  // (1 + tanh(u)) / 2 is sigmoid(2 u), in which nothing cancels.
  return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

Value hardSigmoidOf(Value x, const Call& call) {
  return hardSigmoid(x, call.number("alpha", 0.2), call.number("beta", 0.5));
}

Value mish(Value x, const Call& /*call*/) {
  return x * tanh(softplus(x));
}

Value swish(Value x, const Call& call) {
  return x * sigmoid(x * call.number("alpha", 1));
}

Value thresholdedRelu(Value x, const Call& call) {
  return select(less(call.number("alpha", 1), x), x, 0);
}

Value shrink(Value x, const Call& call) {
  const double bias = call.number("bias", 0);
  const double limit = call.number("lambd", 0.5);
  const Value real = asFloat(x);
  return cast(select(less(real, -limit), real + bias, select(less(limit, real), real - bias, 0)),
              x->dtype);
}

Value errorFunction(Value x, const Call& /*call*/) {
  return cast(erf(asFloat(x)), x->dtype);
}

/// Unlike the `sign` layer, it passes on a NaN.
Value signum(Value x, const Call& /*call*/) {
  return select(equal(x, x), less(0, x) - less(x, 0), x);
}

/// Before opset 7, a second operand lines up with the first from `axis` on, not from the end.
Value startingAt(Value operand, size_t axis, size_t rank) {
  Shape shape = operand->shape;
  shape.resize(std::max(operand->rank(), rank - axis), 1);
  return reshape(operand, shape);
}

template <Op kOp>
Value chained(const Values& operands) {
  return std::accumulate(operands.begin() + 1, operands.end(), operands[0],
                         [](Value a, Value b) { return elementwise(kOp, {a, b}); });
}

template <Op kOp, Use kUse>
void binary(Call& call) {
  const auto [a, b] = operandPair(call, kUse, kUse);
  call.yield(elementwise(kOp, {a, b}));
}

void sum(Call& call) {
  call.yield(chained<Op::Add>(call.inputs()));
}

/// On a tie, two operands share the gradient, as in PyTorch.
template <Op kOp>
void extremum(Call& call) {
  const Values x = call.inputs();
  call.yield(std::accumulate(x.begin() + 1, x.end(), x[0], [](Value a, Value b) {
    return sharingTies(elementwise(kOp, {a, b}));
  }));
}

/// A single number is a constant, except as the bias that follows a product with one column.
void add(Call& call) {
  const auto useOf = [&](size_t index) {
    const bool isBias = call.shape(index) == Shape{1} && call.isProduct(1 - index);
    return isBias ? Use::Weight : Use::Operand;
  };
  const auto [a, b] = operandPair(call, useOf(0), useOf(1));
  call.yield(a + b);
}

void divide(Call& call) {
  const auto [dividend, divisor] = operandPair(call, Use::Fixed, Use::Fixed);
  checkDivisor(divisor);
  call.yield(dividend / divisor);
}

void mean(Call& call) {
  call.yield(chained<Op::Add>(call.inputs()) / static_cast<double>(call.inputCount()));
}

void where(Call& call) {
  const Value ifTrue = call.input(1, Use::Fixed);
  const Value ifFalse = call.input(2, Use::Fixed);
  call.yield(select(call.input(0), ifTrue, ifFalse));
}

/// The bound comes first, so that an element on it keeps its gradient, as in PyTorch's `clamp`.
void clip(Call& call) {
  Value x = call.input(0);
  const auto bound = [&](const std::string& name, size_t index, Op limit, double absent) {
    if (call.hasInput(index))
      x = elementwise(limit, {call.input(index, Use::Setting), x});
    else if (x->dtype == DType::F32 || call.attribute(name))
      x = elementwise(limit, {call.number(name, absent), x});
  };
  bound("min", 1, Op::Max, std::numeric_limits<float>::lowest());
  bound("max", 2, Op::Min, std::numeric_limits<float>::max());
  call.yield(x);
}

void prelu(Call& call) {
  const Value x = call.input(0);
  Value slope = call.input(1, Use::Weight);
  if (call.opset() < 7 && slope->rank() == 1 && x->rank() > 1)
    slope = startingAt(slope, 1, x->rank());
  call.yield(select(less(0, x), x, x * slope));
}

Value wholePower(Value x, int64_t exponent) {
  if (exponent < 0)
    return wholePower(1 / x, -exponent);
  if (exponent <= 1)
    return exponent == 1 ? x : broadcastTo(scalarLike(x, 1), x->shape);
  const Value root = wholePower(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

/// Unlike a square root, the power 0.5 is defined at minus infinity.
Value halfPower(Value x) {
  constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
  return select(equal(x, -kInfinity), kInfinity, sqrt(x));
}

/// The result has the type of the base, whatever that of the exponent.
void power(Call& call) {
  const auto [base, exponent] = operandPair(call, Use::Operand, Use::Setting);
  if (isInteger(base->dtype) && isInteger(exponent->dtype))
    return call.yield(pow(base, cast(exponent, base->dtype)));
  const Value x = asFloat(base);
  const std::optional<Number> fixed = exponent->splat();
  Value y;
  if (fixed && fixed == std::trunc(*fixed) && std::abs(*fixed) <= kMaxMultipliedPower)
    y = wholePower(x, wholeNumber(*fixed));
  else
    y = fixed == 0.5 ? halfPower(x) : pow(x, cast(exponent, x->dtype));
  call.yield(cast(broadcastTo(y, broadcastShapes(y->shape, exponent->shape)), base->dtype));
}

// What is subtracted or divided by normalises the data, and was not learned.
// clang-format off
constexpr std::array kOperators = std::to_array<Operator>({
    {"Abs", unary<primitive<Op::Abs>>},
    {"Add", add, kOldBroadcast},
    {"Celu", unary<celu>, "alpha"},
    {"Clip", clip, "min max"},
    {"Div", divide, kOldBroadcast},
    {"Elu", [](Call& call) { preludeBlock(call, "elu", {{"alpha", call.number("alpha", 1)}}); },
     "alpha"},
    {"Erf", unary<errorFunction>},
    {"Exp", unary<primitive<Op::Exp>>},
    {"Gelu", unary<gelu>, "approximate=none|tanh"},
    {"HardSigmoid", unary<hardSigmoidOf>, "alpha beta"},
    {"HardSwish", [](Call& call) { preludeBlock(call, "hardswish"); }},
    {"LeakyRelu",
     [](Call& call) { preludeBlock(call, "leaky_relu", {{"slope", call.number("alpha", 0.01)}}); },
     "alpha"},
    {"Log", unary<primitive<Op::Log>>},
    {"Max", extremum<Op::Max>},
    {"Mean", mean},
    {"Min", extremum<Op::Min>},
    {"Mish", unary<mish>},
    {"Mul", binary<Op::Mul, Use::Operand>, kOldBroadcast},
    {"Neg", unary<primitive<Op::Neg>>},
    {"PRelu", prelu},
    {"Pow", power, kOldBroadcast},
    {"Reciprocal", unary<reciprocal>},
    {"Relu", unary<relu>},
    {"Selu", unary<selu>, "alpha gamma"},
    {"Shrink", unary<shrink>, "bias lambd"},
    {"Sigmoid", unary<primitive<Op::Sigmoid>>},
    {"Sign", unary<signum>},
    {"Softplus", plain<softplus>},
    {"Softsign", plain<softsign>},
    {"Sqrt", unary<primitive<Op::Sqrt>>},
    {"Sub", binary<Op::Sub, Use::Fixed>, kOldBroadcast},
    {"Sum", sum},
    {"Swish", unary<swish>, "alpha"},
    {"Tanh", unary<primitive<Op::Tanh>>},
    {"ThresholdedRelu", unary<thresholdedRelu>, "alpha"},
    {"Where", where},
});
// clang-format on

} // namespace

std::pair<Value, Value> operandPair(Call& call, Use first, Use second) {
  const Value a = call.input(0, first);
  const Value b = call.input(1, second);
  if (!call.attribute("axis"))
    return {a, b};
  return {a, startingAt(b, axisIn(a->rank(), call.integer("axis")), a->rank())};
}

void checkDivisor(Value divisor) {
  if (isInteger(divisor->dtype) && divisor->op == Op::Constant &&
      std::ranges::count(divisor->values->numbers(), 0) != 0)
    fail("an integer is divided by zero");
}

std::span<const Operator> elementwiseOperators() {
  return kOperators;
}

} // namespace nnc::onnx
