#include "graph/op.h"

#include "graph/adjoint.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace nnc {
namespace {

using Floats = std::span<const double>;
using Integers = std::span<const WideInteger>;
using OnFloats = decltype(OpInfo::onFloats);
using OnIntegers = decltype(OpInfo::onIntegers);
using Gradient = decltype(OpInfo::gradient);

Value noGradient(Value /*node*/, Value /*seed*/, size_t /*operand*/) {
  return {};
}

constexpr OpInfo source(Op op, std::string_view name) {
  return {op, name, OpKind::Source, 0, nullptr, nullptr, nullptr};
}

constexpr OpInfo scalar(Op op, std::string_view name, int arity, OnFloats onFloats,
                        OnIntegers onIntegers, Gradient rule) {
  return {op, name, OpKind::Elementwise, arity, onFloats, onIntegers, rule};
}

/// For an op whose one formula serves both floats and integers.
template <typename Formula>
constexpr OpInfo scalar(Op op, std::string_view name, int arity, Formula /*formula*/,
                        Gradient rule) {
  return scalar(
      op, name, arity, [](Floats x) -> double { return Formula()(x); },
      [](Integers x, int) -> WideInteger { return Formula()(x); }, rule);
}

constexpr OpInfo floating(Op op, std::string_view name, int arity, OnFloats meaning,
                          Gradient rule) {
  return scalar(op, name, arity, meaning, nullptr, rule);
}

constexpr OpInfo integral(Op op, std::string_view name, OnIntegers meaning) {
  return scalar(op, name, 2, nullptr, meaning, noGradient);
}

constexpr OpInfo structural(Op op, std::string_view name, OpKind kind, int arity, Gradient rule) {
  return {op, name, kind, arity, nullptr, nullptr, rule};
}

/// Gives the seed to the first of two alternatives where `firstWins`, else to the second.
Value route(Value firstWins, Value seed, bool toFirst) {
  return toFirst ? select(firstWins, seed, 0) : select(firstWins, 0, seed);
}

/// The seed's share for operand `i` of a maximum or minimum. `firstWins` is false on a tie.
Value toWinner(Value node, Value firstWins, Value seed, size_t i) {
  const Value share = route(firstWins, seed, i == 0);
  return node->sharesTies ? select(equal(node->operands[0], node->operands[1]), seed * 0.5, share)
                          : share;
}

Value powGradient(Value node, Value seed, size_t operand) {
  const Value base = node->operands[0];
  const Value exponent = node->operands[1];
  const Value isZero = equal(base, 0);
  if (operand == 1)
    return seed * select(isZero, 0, node * log(base));
  return seed * select(select(isZero, less(exponent, 1), 0), 0, exponent * pow(base, exponent - 1));
}

/// Keeps the low 64 bits, so that no product overflows.
WideInteger times(WideInteger a, WideInteger b) {
  const uint64_t product = static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
  return product;
}

WideInteger integerPower(Integers x, int /*bits*/) {
  if (x[1] < 0 && x[0] != 1 && x[0] != -1)
    return 0;
  WideInteger power = 1;
  WideInteger square = x[0];
  for (auto rest = static_cast<uint64_t>(x[1]); rest != 0; rest /= 2) {
    power = rest % 2 != 0 ? times(power, square) : power;
    square = times(square, square);
  }
  return power;
}

WideInteger shiftedLeft(Integers x, int bits) {
  return x[1] < 0 || x[1] >= bits ? 0 : times(x[0], WideInteger{1} << x[1]);
}

WideInteger shiftedRight(Integers x, int bits) {
  return x[1] < 0 || x[1] >= bits ? 0 : (x[0] & ((WideInteger{1} << bits) - 1)) >> x[1];
}

WideInteger checkedIndex(Integers x, int /*bits*/) {
  if (x[0] < 0 || x[0] >= x[1])
    fail("the index {} is outside a table of {} entries", x[0], x[1]);
  return x[0];
}

// In the gradient rules, y is the node and g the gradient of its result. Rules prefer y to its
// operands, which then need not be kept for the backward pass.
// clang-format off
constexpr std::array kOps = {
    source(Op::Input, "input"),
    source(Op::Label, "label"),
    source(Op::Param, "param"),
    source(Op::Constant, "constant"),
    source(Op::Iota, "iota"),
    source(Op::Size, "size"),

    scalar(Op::Neg, "neg", 1, [](auto x) { return -x[0]; },
           [](Value, Value g, size_t) { return -g; }),
    scalar(Op::Abs, "abs", 1, [](Floats x) { return std::abs(x[0]); },
           [](Integers x, int) { return x[0] < 0 ? -x[0] : x[0]; },
           [](Value y, Value g, size_t) {
             return g * (less(0, y->operands[0]) - less(y->operands[0], 0));
           }),
    floating(Op::Sqrt, "sqrt", 1, [](Floats x) { return std::sqrt(x[0]); },
             [](Value y, Value g, size_t) { return g * select(y, 0.5 / y, 0); }),
    floating(Op::Round, "round", 1, [](Floats x) { return std::nearbyint(x[0]); }, noGradient),
    floating(Op::Floor, "floor", 1, [](Floats x) { return std::floor(x[0]); }, noGradient),
    floating(Op::Exp, "exp", 1, [](Floats x) { return std::exp(x[0]); },
             [](Value y, Value g, size_t) { return g * y; }),
    floating(Op::Expm1, "expm1", 1, [](Floats x) { return std::expm1(x[0]); },
             [](Value y, Value g, size_t) { return g * exp(y->operands[0]); }),
    floating(Op::Log, "log", 1, [](Floats x) { return std::log(x[0]); },
             [](Value y, Value g, size_t) { return g / y->operands[0]; }),
    floating(Op::Log1p, "log1p", 1, [](Floats x) { return std::log1p(x[0]); },
             [](Value y, Value g, size_t) { return g / (y->operands[0] + 1); }),
    floating(Op::Tanh, "tanh", 1, [](Floats x) { return std::tanh(x[0]); },
             [](Value y, Value g, size_t) { return g * (1 - y * y); }),
    floating(Op::Sigmoid, "sigmoid", 1, [](Floats x) { return 1 / (1 + std::exp(-x[0])); },
             [](Value y, Value g, size_t) { return g * (y * (1 - y)); }),
    floating(Op::Erf, "erf", 1, [](Floats x) { return std::erf(x[0]); },
             [](Value y, Value g, size_t) {
               return g * (exp(-(y->operands[0] * y->operands[0])) * (2 * std::numbers::inv_sqrtpi));
             }),
    floating(Op::Sin, "sin", 1, [](Floats x) { return std::sin(x[0]); },
             [](Value y, Value g, size_t) { return g * elementwise(Op::Cos, {y->operands[0]}); }),
    floating(Op::Cos, "cos", 1, [](Floats x) { return std::cos(x[0]); },
             [](Value y, Value g, size_t) { return -g * elementwise(Op::Sin, {y->operands[0]}); }),
    floating(Op::Atan, "atan", 1, [](Floats x) { return std::atan(x[0]); },
             [](Value y, Value g, size_t) { return g / (y->operands[0] * y->operands[0] + 1); }),
    scalar(Op::Cast, "cast", 1, [](auto x) { return x[0]; },
           [](Value y, Value g, size_t) {
             const DType from = y->operands[0]->dtype;
             return isFloat(from) ? cast(g, from) : Value();
           }),
    floating(Op::RoundWithin, "round_within", 3,
             [](Floats x) { return x[0] > x[1] ? std::nearbyint(std::min(x[0], x[2])) + 0 : x[1]; },
             noGradient),
    scalar(Op::Detach, "detach", 1, [](auto x) { return x[0]; }, noGradient),

    scalar(Op::Add, "add", 2, [](auto x) { return x[0] + x[1]; },
           [](Value, Value g, size_t) { return g; }),
    scalar(Op::Sub, "sub", 2, [](auto x) { return x[0] - x[1]; },
           [](Value, Value g, size_t i) { return i == 0 ? g : -g; }),
    scalar(Op::Mul, "mul", 2, [](Floats x) { return x[0] * x[1]; },
           [](Integers x, int) { return times(x[0], x[1]); },
           [](Value y, Value g, size_t i) { return g * y->operands[1 - i]; }),
    scalar(Op::Div, "div", 2, [](Floats x) { return x[0] / x[1]; },
           [](Integers x, int) { return x[1] == 0 ? 0 : x[0] / x[1]; },
           [](Value y, Value g, size_t i) { return (i == 0 ? g : -(g * y)) / y->operands[1]; }),
    scalar(Op::Rem, "rem", 2, [](Floats x) { return std::fmod(x[0], x[1]); },
           [](Integers x, int) { return x[1] == 0 ? x[0] : x[0] % x[1]; },
           [](Value y, Value g, size_t i) {
             return i == 0 ? g : g * ((y - y->operands[0]) / y->operands[1]);
           }),
    scalar(Op::Pow, "pow", 2, [](Floats x) { return std::pow(x[0], x[1]); }, integerPower, powGradient),
    scalar(Op::Max, "max", 2, [](Floats x) { return x[0] > x[1] || std::isnan(x[0]) ? x[0] : x[1]; },
           [](Integers x, int) { return std::max(x[0], x[1]); },
           [](Value y, Value g, size_t i) { return toWinner(y, less(y->operands[1], y), g, i); }),
    scalar(Op::Min, "min", 2, [](Floats x) { return x[0] < x[1] || std::isnan(x[0]) ? x[0] : x[1]; },
           [](Integers x, int) { return std::min(x[0], x[1]); },
           [](Value y, Value g, size_t i) { return toWinner(y, less(y, y->operands[1]), g, i); }),
    scalar(Op::Less, "less", 2, [](auto x) { return x[0] < x[1] ? 1 : 0; }, noGradient),
    scalar(Op::Equal, "equal", 2, [](auto x) { return x[0] == x[1] ? 1 : 0; }, noGradient),
    integral(Op::And, "and", [](Integers x, int) { return x[0] & x[1]; }),
    integral(Op::Or, "or", [](Integers x, int) { return x[0] | x[1]; }),
    integral(Op::Xor, "xor", [](Integers x, int) { return x[0] ^ x[1]; }),
    integral(Op::ShiftLeft, "shift_left", shiftedLeft),
    integral(Op::ShiftRight, "shift_right", shiftedRight),
    integral(Op::CheckIndex, "check_index", checkedIndex),
    scalar(Op::Select, "select", 3, [](auto x) { return x[0] != 0 ? x[1] : x[2]; },
           [](Value y, Value g, size_t i) {
             return i == 0 ? Value() : route(y->operands[0], g, i == 1);
           }),
    scalar(Op::IfTraining, "if_training", 2, [](auto x) { return x[1]; },
           [](Value, Value g, size_t i) { return i == 1 ? g : Value(); }),
    floating(Op::Checked, "checked", 4,
             [](Floats x) { return (x[2] + x[1]) * (x[2] + x[1]) > x[0] ? x[2] : x[3]; },
             [](Value, Value g, size_t i) { return i == checked::kExact ? g : Value(); }),

    structural(Op::View, "view", OpKind::Movement, 1, viewGradient),
    structural(Op::Reshape, "reshape", OpKind::Movement, 1,
               [](Value y, Value g, size_t) { return reshape(g, y->operands[0]->shape); }),
    structural(Op::Concat, "concat", OpKind::Movement, OpInfo::kVariadic,
               [](Value y, Value g, size_t i) {
                 return slice(g, y->axis, y->startOfPart(i), y->operands[i]->shape[y->axis]);
               }),
    structural(Op::Gather, "gather", OpKind::Movement, 2,
               [](Value y, Value g, size_t) {
                 return scatterAdd(g, y->operands[1], y->axis, y->operands[0]->shape);
               }),
    structural(Op::Scatter, "scatter", OpKind::Movement, 2, scatterGradient),
    structural(Op::Reduce, "reduce", OpKind::Reduction, 1, reduceGradient),
    structural(Op::Contract, "contract", OpKind::Reduction, 2, contractGradient),
    structural(Op::Scan, "scan", OpKind::Loop, OpInfo::kVariadic, nullptr),
};
// clang-format on

static_assert(std::ranges::is_sorted(kOps, {}, &OpInfo::op) &&
                  kOps.size() == static_cast<size_t>(kOps.back().op) + 1,
              "the table has one row for each op, in order");

} // namespace

const OpInfo& infoOf(Op op) {
  return kOps[static_cast<size_t>(op)];
}

std::optional<Op> opNamed(std::string_view name) {
  const auto* row = std::ranges::find(kOps, name, &OpInfo::name);
  return row == kOps.end() ? std::nullopt : std::optional(row->op);
}

bool isDefinedOn(Op op, DType dtype) {
  constexpr std::array kArithmetic = {
      Op::Iota, Op::Size, Op::Neg, Op::Abs,       Op::Add,        Op::Sub,        Op::Mul,
      Op::Div,  Op::Rem,  Op::Pow, Op::ShiftLeft, Op::ShiftRight, Op::CheckIndex, Op::Contract};
  const OpInfo& info = infoOf(op);
  if (dtype == DType::Bool && std::ranges::count(kArithmetic, op) != 0)
    return false;
  if (op == Op::RoundWithin)
    return dtype == DType::F32 || isInteger(dtype);
  return info.kind != OpKind::Elementwise ||
         (isFloat(dtype) ? info.onFloats != nullptr : info.onIntegers != nullptr);
}

bool isTranscendental(Op op) {
  return (op >= Op::Exp && op <= Op::Atan) || op == Op::Pow;
}

bool isCombiner(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Max || op == Op::Min;
}

double neutralOf(Op combiner, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (combiner == Op::Add || combiner == Op::Mul)
    return combiner == Op::Mul ? 1 : 0;
  if (dtype == DType::Bool)
    return combiner == Op::Min ? 1 : 0;
  return combiner == Op::Max ? -kInfinity : kInfinity;
}

} // namespace nnc
