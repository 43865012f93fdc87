#include "loops/vector_math.h"

#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace nnc::loops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kMantissaBits = 23;

/// A register that can stand in a formula.
struct Vector {
  KernelBuilder* builder;
  Register value;

  Vector number(double x) const { return {builder, builder->constant(x, builder->typeOf(value))}; }
  Vector apply(Opcode opcode, Vector other) const {
    return {builder, builder->compute(opcode, {value, other.value})};
  }
  Vector apply(Opcode opcode, double other) const { return apply(opcode, number(other)); }
  Vector apply(Opcode opcode, std::optional<DType> dtype = std::nullopt) const {
    return {builder, builder->compute(opcode, {value}, dtype)};
  }
};

Vector mulAdd(Vector a, Vector b, Vector c) {
  return {a.builder, a.builder->compute(Opcode::MulAdd, {a.value, b.value, c.value})};
}

Vector select(Vector condition, Vector a, Vector b) {
  return {a.builder, a.builder->compute(Opcode::Select, {condition.value, a.value, b.value})};
}

/// Highest power first.
Vector polynomial(Vector x, std::initializer_list<double> coefficients) {
  std::optional<Vector> sum;
  for (const double coefficient : coefficients)
    sum = sum ? mulAdd(*sum, x, x.number(coefficient)) : x.number(coefficient);
  return *sum;
}

Vector clamp(Vector x, double lowest, double highest) {
  return x.apply(Opcode::Max, lowest).apply(Opcode::Min, highest);
}

/// e^x as `power * e^rest / 2^shift`, where `power` is a power of two and `rest` is within ln 2
/// / 2.
struct Exponential {
  Vector power;
  Vector rest;
};

Exponential splitExponential(Vector x, int shift = 0) {
  // Adding this leaves the nearest integer in the low bits of the mantissa.
  constexpr double kRounder = 3 << (kMantissaBits - 1);
  // ln 2 in two parts, the first short enough to multiply exactly.
  constexpr double kLn2High = 0.693359375;
  const double bias = 127 + shift;

  const Vector log2e = x.number(std::numbers::log2e);
  const Vector biased = mulAdd(x, log2e, x.number(kRounder + bias));
  const Vector n = biased.apply(Opcode::Sub, kRounder + bias);
  const Vector coarse = mulAdd(n, x.number(-kLn2High), x);
  const Vector power = biased.apply(Opcode::Reinterpret, DType::I32)
                           .apply(Opcode::ShiftLeft, kMantissaBits)
                           .apply(Opcode::Reinterpret, DType::F32);
  return {power, mulAdd(n, x.number(kLn2High - std::numbers::ln2), coarse)};
}

/// e^r - 1 for the rest of an Exponential, by a minimax fit.
Vector growth(Vector r) {
  const Vector tail = polynomial(r, {0.00139516896, 0.0083695834, 0.0416661878, 0.16666513, 0.5});
  return mulAdd(r.apply(Opcode::Mul, r), tail, r);
}

Vector exp(Vector x) {
  // With half the power, the bounds land on exactly the bit patterns of zero and infinity.
  const auto [half, rest] = splitExponential(clamp(x, -87.5, 89.5), -1);
  const Vector two = x.number(2);
  return mulAdd(growth(rest), two, two).apply(Opcode::Mul, half);
}

Vector expm1(Vector x) {
  const auto [half, rest] = splitExponential(clamp(x, -20, 89.5), -1);
  const Vector two = x.number(2);
  const Vector grown = growth(rest);
  const Vector small = mulAdd(half, grown, half.apply(Opcode::Sub, 0.5)).apply(Opcode::Mul, two);
  // Where the 1 no longer counts, this form overflows to infinity and the other to NaN.
  const Vector large = mulAdd(grown, two, two).apply(Opcode::Mul, half);
  return select(x.apply(Opcode::Less, 20), small, large);
}

Vector tanh(Vector x) {
  // Through e^2x - 1, which keeps its precision near zero.
  const auto [power, rest] = splitExponential(clamp(x.apply(Opcode::Add, x), -20, 20));
  const Vector less = power.apply(Opcode::Sub, 1);
  const Vector grown = mulAdd(power, growth(rest), less);
  return grown.apply(Opcode::Div, grown.apply(Opcode::Add, 2));
}

Vector sigmoid(Vector x) {
  // At the upper bound the power is infinite, and the result exactly 0.
  const auto [power, rest] = splitExponential(clamp(x.apply(Opcode::Neg), -87, 88.7));
  // Nothing cancels here, so a shorter fit of e^rest will do.
  const Vector grown =
      polynomial(rest, {0.0082976495, 0.0419154206, 0.16667575, 0.499988945, 0.999999692, 1});
  const Vector one = x.number(1);
  return one.apply(Opcode::Div, mulAdd(grown, power, one));
}

Vector log(Vector x) {
  // x = m * 2^e with m between sqrt(1/2) and sqrt(2), and log m = 2 atanh((m - 1) / (m + 1)).
  constexpr int32_t kBitsOfOne = 0x3f800000;
  constexpr int32_t kBitsOfRootHalf = 0x3f3504f3;
  const Vector bits =
      x.apply(Opcode::Reinterpret, DType::I32).apply(Opcode::Add, kBitsOfOne - kBitsOfRootHalf);
  const Vector e = bits.apply(Opcode::ShiftRight, kMantissaBits)
                       .apply(Opcode::Sub, 127)
                       .apply(Opcode::Convert, DType::F32);
  const Vector m = bits.apply(Opcode::And, (1 << kMantissaBits) - 1)
                       .apply(Opcode::Add, kBitsOfRootHalf)
                       .apply(Opcode::Reinterpret, DType::F32);
  const Vector above = m.apply(Opcode::Add, 1);
  const Vector s = m.apply(Opcode::Sub, 1).apply(Opcode::Div, above);
  const Vector series = polynomial(s.apply(Opcode::Mul, s), {2. / 9, 2. / 7, 2. / 5, 2. / 3, 2});
  const Vector logOfM = s.apply(Opcode::Mul, series);
  Vector result = mulAdd(e, x.number(std::numbers::ln2), logOfM);

  result = select(x.apply(Opcode::Less, kInfinity), result, x);
  const Vector ofNegative = x.number(kNan);
  result = select(x.apply(Opcode::Less, 0), ofNegative, result);
  const Vector ofZero = x.number(-kInfinity);
  return select(x.apply(Opcode::Equal, 0), ofZero, result);
}

Vector log1p(Vector x) {
  // The ratio makes up for what the sum has rounded away.
  const Vector sum = x.apply(Opcode::Add, 1);
  const Vector kept = sum.apply(Opcode::Sub, 1);
  const Vector ratio =
      select(kept.apply(Opcode::Equal, x), x.number(1), x.apply(Opcode::Div, kept));
  return select(kept, log(sum).apply(Opcode::Mul, ratio), x);
}

Vector pow(Vector x, Vector y) {
  const Vector size = x.apply(Opcode::Abs);
  const Vector one = x.number(1);
  Vector result = exp(y.apply(Opcode::Mul, log(size)));
  result = select(y, select(size.apply(Opcode::Equal, one), one, result), one);

  // From 2^24 on, every float is even.
  const Vector bounded = y.apply(Opcode::Abs).apply(Opcode::Min, 1 << (kMantissaBits + 1));
  const Vector whole = bounded.apply(Opcode::Convert, DType::I32);
  const Vector isWhole = whole.apply(Opcode::Convert, DType::F32).apply(Opcode::Equal, bounded);
  const Vector signIfOdd = x.apply(Opcode::Reinterpret, DType::I32)
                               .apply(Opcode::And, whole.apply(Opcode::ShiftLeft, 31));
  const Vector ifWhole = result.apply(Opcode::Reinterpret, DType::I32)
                             .apply(Opcode::Xor, signIfOdd)
                             .apply(Opcode::Reinterpret, DType::F32);
  const Vector ifNegative = select(size.apply(Opcode::Less, kInfinity), x.number(kNan), result);
  return select(isWhole, ifWhole, select(x.apply(Opcode::Less, 0), ifNegative, result));
}

Vector erf(Vector x) {
  // A minimax fit of erf(x) / x by a ratio in x^2, up to where the result rounds to 1.
  constexpr double kLimit = 3.92;
  x = clamp(x, -kLimit, kLimit);
  const Vector square = x.apply(Opcode::Mul, x);
  const Vector above = polynomial(square, {2.05008494e-06, 0.00028488365, 0.00376564783,
                                           0.0527488188, 0.190407155, 1.12837915});
  const Vector below = polynomial(
      square, {3.80917393e-05, 0.00116254343, 0.0149692781, 0.114109401, 0.502076688, 1});
  // At the limit it must be exactly 1, since GELU multiplies what is missing by any size.
  const Vector numerator = x.apply(Opcode::Mul, above);
  const Vector isAtLimit = x.apply(Opcode::Abs).apply(Opcode::Equal, kLimit);
  return numerator.apply(Opcode::Div, select(isAtLimit, numerator.apply(Opcode::Abs), below));
}

/// Adds up the terms, leaving a common factor for the caller's multiply-add.
ScaledTerm sumUpToFactor(KernelBuilder& builder, std::vector<ScaledTerm> terms, DType dtype,
                         bool mayLeaveFactor) {
  const auto isUnit = [](const ScaledTerm& term) { return term.coefficient == 1; };
  if (const auto unit = std::ranges::find_if(terms, isUnit); unit != terms.end() && !mayLeaveFactor)
    std::iter_swap(unit, terms.end() - 1);
  auto [factor, sum] = terms.back();
  terms.pop_back();
  if (!mayLeaveFactor && factor != 1)
    sum = builder.compute(Opcode::Mul, {builder.constant(std::exchange(factor, 1), dtype), sum});
  for (const ScaledTerm& term : terms) {
    const double ratio = term.coefficient / factor;
    if (std::abs(ratio) == 1)
      sum = builder.compute(ratio > 0 ? Opcode::Add : Opcode::Sub, {sum, term.value});
    else
      sum = builder.compute(Opcode::MulAdd, {builder.constant(ratio, dtype), term.value, sum});
  }
  return {factor, sum};
}

} // namespace

Opcode opcodeOf(Op op) {
  // clang-format off
  switch (op) {
  case Op::Neg:        return Opcode::Neg;
  case Op::Abs:        return Opcode::Abs;
  case Op::Sqrt:       return Opcode::Sqrt;
  case Op::Cast:       return Opcode::Convert;
  case Op::Add:        return Opcode::Add;
  case Op::Sub:        return Opcode::Sub;
  case Op::Mul:        return Opcode::Mul;
  case Op::Div:        return Opcode::Div;
  case Op::Max:        return Opcode::Max;
  case Op::Min:        return Opcode::Min;
  case Op::Less:       return Opcode::Less;
  case Op::Equal:      return Opcode::Equal;
  case Op::Xor:        return Opcode::Xor;
  case Op::ShiftRight: return Opcode::ShiftRight;
  case Op::Select:     return Opcode::Select;
  default:             unreachable(infoOf(op).name);
  }
  // clang-format on
}

Register emitElementwise(KernelBuilder& builder, Op op, const std::vector<Register>& operands,
                         DType dtype) {
  const Vector x{&builder, operands.front()};
  switch (op) {
  case Op::Exp:
    return exp(x).value;
  case Op::Expm1:
    return expm1(x).value;
  case Op::Log:
    return log(x).value;
  case Op::Log1p:
    return log1p(x).value;
  case Op::Pow:
    return pow(x, {&builder, operands[1]}).value;
  case Op::Tanh:
    return tanh(x).value;
  case Op::Sigmoid:
    return sigmoid(x).value;
  case Op::Erf:
    return erf(x).value;
  case Op::Detach:
    return x.value;
  default:
    return builder.compute(opcodeOf(op), operands, dtype);
  }
}

Register emitAcrossLanes(KernelBuilder& builder, Op combiner, Register value) {
  for (int64_t distance = builder.lanes() / 2; distance > 0; distance /= 2) {
    const Register swap = builder.constant(static_cast<double>(distance), DType::I32);
    const Register other = builder.compute(Opcode::SwapLanes, {value, swap}, builder.typeOf(value));
    value = builder.compute(opcodeOf(combiner), {value, other});
  }
  return value;
}

Register emitLinearCombination(KernelBuilder& builder, std::vector<ScaledTerm> terms, DType dtype) {
  // Transform matrices come from points in pairs of opposite sign. That makes neighbouring columns
  // equal up to sign, or else neighbouring rows equal up to the sign of every other column. Summed
  // in the order below, different rows ask for the same partial sums, and the builder shares them.
  std::vector<ScaledTerm> paired;
  std::array<std::vector<ScaledTerm>, 2> byParity;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].coefficient == 0)
      continue;
    if (i + 1 < terms.size() &&
        std::abs(terms[i].coefficient) == std::abs(terms[i + 1].coefficient)) {
      paired.push_back(sumUpToFactor(builder, {terms[i + 1], terms[i]}, dtype, true));
      ++i;
    } else {
      byParity[i % 2].push_back(terms[i]);
    }
  }
  const bool hasBothHalves = !byParity[0].empty() && !byParity[1].empty();
  terms = std::move(paired);
  for (const std::vector<ScaledTerm>& half : byParity) {
    if (hasBothHalves)
      terms.push_back(sumUpToFactor(builder, half, dtype, true));
    else
      terms.insert(terms.end(), half.begin(), half.end());
  }
  if (terms.empty())
    return builder.constant(0, dtype);
  return sumUpToFactor(builder, terms, dtype, false).value;
}

} // namespace nnc::loops
