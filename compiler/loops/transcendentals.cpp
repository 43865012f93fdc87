#include "loops/transcendentals.h"

#include "support/error.h"

#include <array>
#include <limits>
#include <numbers>

namespace nnc::loops {
namespace {

constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
constexpr Number kNan = std::numeric_limits<Number>::quiet_NaN();
constexpr int kMantissaBits = 23;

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
  const Vector power =
      biased.bitsAs(DType::I32).apply(Opcode::ShiftLeft, kMantissaBits).bitsAs(DType::F32);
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
  const Vector bits = x.bitsAs(DType::I32).apply(Opcode::Add, kBitsOfOne - kBitsOfRootHalf);
  const Vector e =
      bits.apply(Opcode::ShiftRight, kMantissaBits).apply(Opcode::Sub, 127).as(DType::F32);
  const Vector m = bits.apply(Opcode::And, (1 << kMantissaBits) - 1)
                       .apply(Opcode::Add, kBitsOfRootHalf)
                       .bitsAs(DType::F32);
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
  const Vector whole = bounded.as(DType::I32);
  const Vector isWhole = whole.as(DType::F32).apply(Opcode::Equal, bounded);
  const Vector signIfOdd =
      x.bitsAs(DType::I32).apply(Opcode::And, whole.apply(Opcode::ShiftLeft, 31));
  const Vector ifWhole = result.bitsAs(DType::I32).apply(Opcode::Xor, signIfOdd).bitsAs(DType::F32);
  const Vector ifNegative = select(size.apply(Opcode::Less, kInfinity), x.number(kNan), result);
  return select(isWhole, ifWhole, select(x.apply(Opcode::Less, 0), ifNegative, result));
}

Vector erf(Vector x) {
  // A minimax fit of erf(x) / x by a ratio in x^2, up to where the result rounds to 1.
  constexpr double kLimit = 3.92;
  const Vector square = x.apply(Opcode::Mul, x).apply(Opcode::Min, kLimit * kLimit);
  const Vector above = polynomial(square, {2.05008494e-06, 0.00028488365, 0.00376564783,
                                           0.0527488188, 0.190407155, 1.12837915});
  const Vector below = polynomial(
      square, {3.80917393e-05, 0.00116254343, 0.0149692781, 0.114109401, 0.502076688, 1});
  // Past the limit it must be exactly 1, since GELU multiplies what is missing by any size. There
  // the ratio grows with x.
  return clamp(x.apply(Opcode::Mul, above).apply(Opcode::Div, below), -1, 1);
}

/// The angle `x` in whole turns, between -1/2 and 1/2, as float64.
Vector turnsOf(Vector x) {
  // 1 / 2 pi, far enough for the largest float, in parts short enough to multiply exactly.
  constexpr std::array kParts = {0x145f306dp-31,  0x19391054p-60, 0x14fe13abp-89, 0x1d1f534dp-118,
                                 0x1b81b6c5p-147, 0x5664f10p-176, 0x1c820ff2p-205};
  const auto fraction = [](Vector turns) {
    return turns.apply(Opcode::Sub, turns.apply(Opcode::Round));
  };
  const Vector wide = x.as(DType::F64);
  Vector sum = wide.number(0);
  for (const double part : kParts)
    sum = sum.apply(Opcode::Add, fraction(wide.apply(Opcode::Mul, part)));
  return fraction(sum);
}

/// For at most a quarter turn either way, by Taylor's series.
Vector sineOfTurns(Vector turns) {
  const Vector angle = turns.apply(Opcode::Mul, 2 * std::numbers::pi);
  const Vector series =
      polynomial(angle.apply(Opcode::Mul, angle),
                 {1. / 6227020800, -1. / 39916800, 1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1});
  return angle.apply(Opcode::Mul, series).as(DType::F32);
}

Vector sin(Vector x) {
  const Vector turns = turnsOf(x);
  const Vector folded = turns.apply(Opcode::Min, turns.number(0.5).apply(Opcode::Sub, turns));
  return sineOfTurns(folded.apply(Opcode::Max, turns.number(-0.5).apply(Opcode::Sub, turns)));
}

Vector cos(Vector x) {
  const Vector turns = turnsOf(x).apply(Opcode::Abs);
  return sineOfTurns(turns.number(0.25).apply(Opcode::Sub, turns));
}

Vector atan(Vector x) {
  // Turned back by 0, 1/8 or 1/4 of a turn, the angle has a tangent within sqrt(2) - 1.
  const Vector size = x.apply(Opcode::Abs);
  const Vector isSmall = size.apply(Opcode::Less, std::numbers::sqrt2 - 1);
  const Vector isLarge = x.number(std::numbers::sqrt2 + 1).apply(Opcode::Less, size);
  const auto choose = [&](const std::array<Vector, 3>& bySize) {
    return select(isSmall, bySize[0], select(isLarge, bySize[2], bySize[1]));
  };
  const Vector above = choose({size, size.apply(Opcode::Sub, 1), x.number(-1)});
  const Vector t =
      above.apply(Opcode::Div, choose({x.number(1), size.apply(Opcode::Add, 1), size}));
  const Vector turned =
      choose({x.number(0), x.number(std::numbers::pi / 4), x.number(std::numbers::pi / 2)});
  const Vector series = polynomial(t.apply(Opcode::Mul, t), {1. / 17, -1. / 15, 1. / 13, -1. / 11,
                                                             1. / 9, -1. / 7, 1. / 5, -1. / 3, 1});
  const Vector angle = mulAdd(t, series, turned);
  const Vector negated = angle.apply(Opcode::Neg);
  return select(x.apply(Opcode::Less, 0), negated, angle);
}

} // namespace

Vector transcendental(Op op, Vector x, Vector y) {
  // clang-format off
  switch (op) {
  case Op::Exp:     return exp(x);
  case Op::Expm1:   return expm1(x);
  case Op::Log:     return log(x);
  case Op::Log1p:   return log1p(x);
  case Op::Tanh:    return tanh(x);
  case Op::Sigmoid: return sigmoid(x);
  case Op::Erf:     return erf(x);
  case Op::Sin:     return sin(x);
  case Op::Cos:     return cos(x);
  case Op::Atan:    return atan(x);
  case Op::Pow:     return pow(x, y);
  default:          unreachable(infoOf(op).name);
  }
  // clang-format on
}

} // namespace nnc::loops
