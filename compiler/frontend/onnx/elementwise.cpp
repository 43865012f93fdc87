// Arithmetic and activations.

#include "frontend/net/apply.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"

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

template <Value (*kFormula)(Value, const Call&)>
void unary(Call& call) {
  const Tensor x = call.input(0);
  call.yield(x.with(kFormula(x.value, call)));
}

void preludeBlock(Call& call, std::string_view name,
                  const std::map<std::string, double>& options = {}) {
  const Tensor x = call.input(0);
  call.yield(x.with(applyLayer(name, {x.value}, options)));
}

Value reciprocal(Value x, const Call& /*call*/) {
  return 1 / x;
}

Value negation(Value x, const Call& /*call*/) {
  return equal(x, 0);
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

Value hardSigmoid(Value x, const Call& call) {
  return minimum(maximum(x * call.number("alpha", 0.2) + call.number("beta", 0.5), 0), 1);
}

/// log(1 + exp(x)), with no overflow, and with the right slope at 0.
Value softplus(Value x, const Call& /*call*/) {
  const Value isPositive = less(0, x);
  return select(isPositive, x, 0) + log1p(exp(select(isPositive, -x, x)));
}

/// Unlike the `sign` layer, it passes on a NaN.
Value signum(Value x, const Call& /*call*/) {
  return select(equal(x, x), applyLayer("sign", {x}), x);
}

Value softsign(Value x, const Call& /*call*/) {
  return x / (1 + abs(x));
}

/// Before opset 7, a second operand lines up with the first from `axis` on, not from the end.
Tensor startingAt(const Tensor& operand, size_t axis, size_t rank) {
  Numbers extents = operand.extents();
  extents.resize(std::max(operand.rank(), rank - axis), {1});
  return reshaped(operand, extents);
}

std::vector<Tensor> operandPair(Call& call, Use first, Use second) {
  const Tensor a = call.input(0, first);
  const Tensor b = call.input(1, second);
  if (!call.attribute("axis"))
    return {a, b};
  return {a, startingAt(b, axisIn(a.rank(), call.integer("axis")), a.rank())};
}

template <Op kOp>
Value chained(const Values& operands) {
  Value result = operands[0];
  for (const Value operand : std::span(operands).subspan(1))
    result = elementwise(kOp, {result, operand});
  return result;
}

template <Op kOp, Use kUse>
void binary(Call& call) {
  call.yield(combined(operandPair(call, kUse, kUse), chained<kOp>));
}

void sum(Call& call) {
  call.yield(combined(call.inputs(), chained<Op::Add>));
}

/// On a tie, two operands share the gradient, as in PyTorch.
template <Op kOp>
void extremum(Call& call) {
  call.yield(combined(call.inputs(), [](const Values& x) {
    return std::accumulate(x.begin() + 1, x.end(), x[0],
                           [](Value a, Value b) { return sharingTies(elementwise(kOp, {a, b})); });
  }));
}

/// A single number is a constant, except as the bias that follows a product with one column.
void add(Call& call) {
  const auto useOf = [&](size_t index) {
    const bool isBias = call.dims(index).shape == Dims{1} && call.isProduct(1 - index);
    return isBias ? Use::Weight : Use::Operand;
  };
  call.yield(combined(operandPair(call, useOf(0), useOf(1)), chained<Op::Add>));
}

void divide(Call& call) {
  const std::vector<Tensor> operands = operandPair(call, Use::Fixed, Use::Fixed);
  checkDivisors(operands[1], call.budget());
  call.yieldRounded(combined(operands, chained<Op::Div>));
}

void errorFunction(Call& call) {
  const Tensor x = call.input(0);
  call.yieldRounded(x.with(erf(x.value)));
}

void mean(Call& call) {
  call.yield(combined(call.inputs(), [](const Values& x) {
    return chained<Op::Add>(x) / static_cast<double>(x.size());
  }));
}

void compare(Call& call, Value (*test)(Operand, Operand)) {
  Tensor result = combined(operandPair(call, Use::Fixed, Use::Fixed),
                           [&](const Values& x) { return test(x[0], x[1]); });
  result.type = DType::Bool;
  call.yield(result);
}

Value greater(Operand a, Operand b) {
  return less(b, a);
}

void where(Call& call) {
  call.yield(combined({call.input(1, Use::Fixed), call.input(2, Use::Fixed), call.input(0)},
                      [](const Values& x) { return select(x[2], x[0], x[1]); }));
}

/// The bound comes first, so that an element on it keeps its gradient, as in PyTorch's `clamp`.
void clip(Call& call) {
  Tensor x = call.input(0);
  const auto bound = [&](const std::string& name, size_t index, Op limit, double absent) {
    if (call.hasInput(index))
      x = combined({x, call.input(index, Use::Setting)},
                   [&](const Values& v) { return elementwise(limit, {v[1], v[0]}); });
    else if (x.type == DType::F32 || call.attribute(name))
      x = x.with(elementwise(limit, {call.number(name, absent), x.value}));
  };
  bound("min", 1, Op::Max, std::numeric_limits<float>::lowest());
  bound("max", 2, Op::Min, std::numeric_limits<float>::max());
  call.yield(x);
}

void prelu(Call& call) {
  const Tensor x = call.input(0);
  Tensor slope = call.input(1, Use::Weight);
  if (call.opset() < 7 && slope.rank() == 1 && x.rank() > 1)
    slope = startingAt(slope, 1, x.rank());
  call.yield(combined({x, slope},
                      [](const Values& v) { return select(less(0, v[0]), v[0], v[0] * v[1]); }));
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
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return select(equal(x, -kInfinity), kInfinity, sqrt(x));
}

void power(Call& call) {
  const std::vector<Tensor> operands = operandPair(call, Use::Operand, Use::Setting);
  const std::optional<double> exponent = operands[1].value->splat();
  const bool isMultiplied =
      exponent && exponent == std::trunc(*exponent) && std::abs(*exponent) <= kMaxMultipliedPower;
  const Tensor result = combined(operands, [&](const Values& x) {
    if (isMultiplied)
      return wholePower(x[0], wholeNumber(*exponent));
    return exponent == 0.5 ? halfPower(x[0]) : pow(x[0], x[1]);
  });
  if (isMultiplied && *exponent >= 0)
    return call.yield(result);
  call.yieldRounded(result);
}

constexpr std::string_view kOldBroadcast = "axis broadcast";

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
    {"Equal", [](Call& call) { compare(call, equal); }, kOldBroadcast},
    {"Erf", errorFunction},
    {"Exp", unary<primitive<Op::Exp>>},
    {"Gelu", unary<gelu>, "approximate=none|tanh"},
    {"Greater", [](Call& call) { compare(call, greater); }, kOldBroadcast},
    {"HardSigmoid", unary<hardSigmoid>, "alpha beta"},
    {"HardSwish", [](Call& call) { preludeBlock(call, "hardswish"); }},
    {"LeakyRelu",
     [](Call& call) { preludeBlock(call, "leaky_relu", {{"slope", call.number("alpha", 0.01)}}); },
     "alpha"},
    {"Less", [](Call& call) { compare(call, less); }, kOldBroadcast},
    {"Log", unary<primitive<Op::Log>>},
    {"Max", extremum<Op::Max>},
    {"Mean", mean},
    {"Min", extremum<Op::Min>},
    {"Mul", binary<Op::Mul, Use::Operand>, kOldBroadcast},
    {"Neg", unary<primitive<Op::Neg>>},
    {"Not", unary<negation>},
    {"PRelu", prelu},
    {"Pow", power, kOldBroadcast},
    {"Reciprocal", unary<reciprocal>},
    {"Relu", [](Call& call) { preludeBlock(call, "relu"); }},
    {"Selu", unary<selu>, "alpha gamma"},
    {"Sigmoid", unary<primitive<Op::Sigmoid>>},
    {"Sign", unary<signum>},
    {"Softplus", unary<softplus>},
    {"Softsign", unary<softsign>},
    {"Sqrt", unary<primitive<Op::Sqrt>>},
    {"Sub", binary<Op::Sub, Use::Fixed>, kOldBroadcast},
    {"Sum", sum},
    {"Tanh", unary<primitive<Op::Tanh>>},
    {"Where", where},
});
// clang-format on

} // namespace

std::span<const Operator> elementwiseOperators() {
  return kOperators;
}

} // namespace nnc::onnx
