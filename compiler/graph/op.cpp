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

using Numbers = std::span<const double>;
using Evaluate = decltype(OpInfo::evaluate);
using Gradient = decltype(OpInfo::gradient);

constexpr OpInfo source(Op op, std::string_view name) {
  return {op, name, OpKind::Source, 0, nullptr, nullptr};
}

constexpr OpInfo scalar(Op op, std::string_view name, int arity, Evaluate meaning, Gradient rule) {
  return {op, name, OpKind::Elementwise, arity, meaning, rule};
}

Value noGradient(Value /*node*/, Value /*seed*/, size_t /*operand*/) {
  return {};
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

uint32_t bitsOf(double integer) {
  return static_cast<uint32_t>(static_cast<int64_t>(integer));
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

    scalar(Op::Neg, "neg", 1, [](Numbers x) { return -x[0]; },
           [](Value, Value g, size_t) { return -g; }),
    scalar(Op::Abs, "abs", 1, [](Numbers x) { return std::abs(x[0]); },
           [](Value y, Value g, size_t) {
             return g * (less(0, y->operands[0]) - less(y->operands[0], 0));
           }),
    scalar(Op::Sqrt, "sqrt", 1, [](Numbers x) { return std::sqrt(x[0]); },
           [](Value y, Value g, size_t) { return g * select(y, 0.5 / y, 0); }),
    scalar(Op::Exp, "exp", 1, [](Numbers x) { return std::exp(x[0]); },
           [](Value y, Value g, size_t) { return g * y; }),
    scalar(Op::Expm1, "expm1", 1, [](Numbers x) { return std::expm1(x[0]); },
           [](Value y, Value g, size_t) { return g * exp(y->operands[0]); }),
    scalar(Op::Log, "log", 1, [](Numbers x) { return std::log(x[0]); },
           [](Value y, Value g, size_t) { return g / y->operands[0]; }),
    scalar(Op::Log1p, "log1p", 1, [](Numbers x) { return std::log1p(x[0]); },
           [](Value y, Value g, size_t) { return g / (y->operands[0] + 1); }),
    scalar(Op::Tanh, "tanh", 1, [](Numbers x) { return std::tanh(x[0]); },
           [](Value y, Value g, size_t) { return g * (1 - y * y); }),
    scalar(Op::Sigmoid, "sigmoid", 1, [](Numbers x) { return 1 / (1 + std::exp(-x[0])); },
           [](Value y, Value g, size_t) { return g * (y * (1 - y)); }),
    scalar(Op::Erf, "erf", 1, [](Numbers x) { return std::erf(x[0]); },
           [](Value y, Value g, size_t) {
             return g * (exp(-(y->operands[0] * y->operands[0])) * (2 * std::numbers::inv_sqrtpi));
           }),
    scalar(Op::Cast, "cast", 1, [](Numbers x) { return x[0]; },
           [](Value y, Value g, size_t) {
             const DType from = y->operands[0]->dtype;
             return isFloat(from) ? cast(g, from) : Value();
           }),
    scalar(Op::Detach, "detach", 1, [](Numbers x) { return x[0]; }, noGradient),

    scalar(Op::Add, "add", 2, [](Numbers x) { return x[0] + x[1]; },
           [](Value, Value g, size_t) { return g; }),
    scalar(Op::Sub, "sub", 2, [](Numbers x) { return x[0] - x[1]; },
           [](Value, Value g, size_t i) { return i == 0 ? g : -g; }),
    scalar(Op::Mul, "mul", 2, [](Numbers x) { return x[0] * x[1]; },
           [](Value y, Value g, size_t i) { return g * y->operands[1 - i]; }),
    scalar(Op::Div, "div", 2, [](Numbers x) { return x[0] / x[1]; },
           [](Value y, Value g, size_t i) { return (i == 0 ? g : -(g * y)) / y->operands[1]; }),
    scalar(Op::Pow, "pow", 2, [](Numbers x) { return std::pow(x[0], x[1]); }, powGradient),
    scalar(Op::Max, "max", 2, [](Numbers x) { return x[0] > x[1] || std::isnan(x[0]) ? x[0] : x[1]; },
           [](Value y, Value g, size_t i) { return toWinner(y, less(y->operands[1], y), g, i); }),
    scalar(Op::Min, "min", 2, [](Numbers x) { return x[0] < x[1] || std::isnan(x[0]) ? x[0] : x[1]; },
           [](Value y, Value g, size_t i) { return toWinner(y, less(y, y->operands[1]), g, i); }),
    scalar(Op::Less, "less", 2, [](Numbers x) { return x[0] < x[1] ? 1.0 : 0.0; }, noGradient),
    scalar(Op::Equal, "equal", 2, [](Numbers x) { return x[0] == x[1] ? 1.0 : 0.0; }, noGradient),
    scalar(Op::Xor, "xor", 2,
           [](Numbers x) -> double { return static_cast<int32_t>(bitsOf(x[0]) ^ bitsOf(x[1])); },
           noGradient),
    scalar(Op::ShiftRight, "shift_right", 2,
           [](Numbers x) -> double { return static_cast<int32_t>(bitsOf(x[0]) >> bitsOf(x[1]) % 32); },
           noGradient),
    scalar(Op::Select, "select", 3, [](Numbers x) { return x[0] != 0 ? x[1] : x[2]; },
           [](Value y, Value g, size_t i) {
             return i == 0 ? Value() : route(y->operands[0], g, i == 1);
           }),
    scalar(Op::IfTraining, "if_training", 2, [](Numbers x) { return x[1]; },
           [](Value, Value g, size_t i) { return i == 1 ? g : Value(); }),
    scalar(Op::Checked, "checked", 4,
           [](Numbers x) { return (x[2] + x[1]) * (x[2] + x[1]) > x[0] ? x[2] : x[3]; },
           [](Value, Value g, size_t i) { return i == checked::kExact ? g : Value(); }),

    OpInfo{Op::View, "view", OpKind::Movement, 1, nullptr, viewGradient},
    OpInfo{Op::Reshape, "reshape", OpKind::Movement, 1, nullptr,
           [](Value y, Value g, size_t) { return reshape(g, y->operands[0]->shape); }},
    OpInfo{Op::Concat, "concat", OpKind::Movement, OpInfo::kVariadic, nullptr,
           [](Value y, Value g, size_t i) {
             return slice(g, y->axis, y->startOfPart(i), y->operands[i]->shape[y->axis]);
           }},
    OpInfo{Op::Gather, "gather", OpKind::Movement, 2, nullptr,
           [](Value y, Value g, size_t i) {
             return i == 0 ? scatterAdd(g, y->operands[1], y->axis, y->operands[0]->shape) : Value();
           }},
    OpInfo{Op::ScatterAdd, "scatter_add", OpKind::Movement, 2, nullptr,
           [](Value y, Value g, size_t i) {
             return i == 0 ? gather(g, y->operands[1], y->axis) : Value();
           }},
    OpInfo{Op::Reduce, "reduce", OpKind::Reduction, 1, nullptr, reduceGradient},
    OpInfo{Op::Contract, "contract", OpKind::Reduction, 2, nullptr, contractGradient},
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

double neutralOf(Op combiner) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (combiner == Op::Add)
    return 0;
  return combiner == Op::Max ? -kInfinity : kInfinity;
}

} // namespace nnc
