#include "loops/vector_math.h"

#include "loops/formula.h"
#include "loops/half_floats.h"
#include "loops/transcendentals.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace nnc::loops {
namespace {

/// Exact for float32, whatever the size of the quotient.
Vector floatRemainder(Vector x, Vector y) {
  // Long division in float64. A digit of this many bits, times a float, is still exact.
  constexpr int kDigitBits = 28;
  constexpr int kDigits = 10;
  KernelBuilder& builder = *x.builder;
  const Vector size = y.apply(Opcode::Abs).as(DType::F64);
  const Vector rest = x.apply(Opcode::Abs).as(DType::F64).accumulator();
  const Vector divisor =
      size.apply(Opcode::Mul, std::ldexp(1, kDigitBits * (kDigits - 1))).accumulator();
  builder.loop(kDigits, [&](const Index&) {
    const Vector digit = rest.apply(Opcode::Div, divisor).apply(Opcode::Round);
    const Vector less = mulAdd(digit.apply(Opcode::Neg), divisor, rest);
    rest.assign(select(digit, less, rest)); // An infinite divisor leaves it as it is.
    divisor.assign(divisor.apply(Opcode::Mul, std::ldexp(1, -kDigitBits)));
  });
  const Vector raised = rest.apply(Opcode::Add, size);
  const Vector result = select(rest.apply(Opcode::Less, 0), raised, rest).as(x.dtype());
  const Vector negated = result.apply(Opcode::Neg);
  return select(x.apply(Opcode::Less, 0), negated, result);
}

Vector remainder(Vector x, Vector y) {
  if (isFloat(x.dtype()))
    return floatRemainder(x, y);
  return x.apply(Opcode::Sub, x.apply(Opcode::Div, y).apply(Opcode::Mul, y));
}

Vector integerPower(Vector x, Vector y) {
  const Vector one = x.number(1);
  const Vector reciprocal = one.apply(Opcode::Div, x);
  const Vector square = select(y.apply(Opcode::Less, 0), reciprocal, x).accumulator();
  const Vector rest = y.accumulator();
  const Vector power = one.accumulator();
  x.builder->loop(8 * bytesOf(x.dtype()), [&](const Index&) {
    const Vector more = power.apply(Opcode::Mul, square);
    power.assign(select(rest.apply(Opcode::And, one), more, power));
    square.assign(square.apply(Opcode::Mul, square));
    rest.assign(rest.apply(Opcode::ShiftRight, one));
  });
  return power;
}

Vector floor(Vector x) {
  const Vector nearest = x.apply(Opcode::Round);
  return nearest.apply(Opcode::Sub, x.apply(Opcode::Less, nearest));
}

Vector cast(Vector x, DType dtype) {
  if (isHalf(x.dtype()))
    x = fromHalf(x);
  return isHalf(dtype) ? toHalf(x.as(DType::F32), dtype) : x.as(dtype);
}

Vector roundWithin(Vector x, Vector low, Vector high, DType dtype) {
  // Near this number floats are one apart, and hold a small addend in their low bits.
  constexpr float kShifter = 0x1.8p23;
  // In this form, each bound is one instruction on x86.
  const Vector raised = select(low.apply(Opcode::Less, x), x, low);
  const Vector bounded = select(raised.apply(Opcode::Less, high), raised, high);
  const Vector shifted = bounded.apply(Opcode::Add, kShifter);
  if (isFloat(dtype))
    return shifted.apply(Opcode::Sub, kShifter);
  return shifted.bitsAs(DType::I32).apply(Opcode::Sub, std::bit_cast<int32_t>(kShifter)).as(dtype);
}

/// Adds up the terms, leaving a common factor for the caller's multiply-add.
ScaledTerm sumUpToFactor(KernelBuilder& builder, std::vector<ScaledTerm> terms, DType dtype,
                         bool mayLeaveFactor) {
  const auto isUnit = [](const ScaledTerm& term) { return term.coefficient == 1; };
  if (const auto unit = std::ranges::find_if(terms, isUnit); unit != terms.end() && !mayLeaveFactor)
    std::iter_swap(unit, terms.end() - 1);
  const auto dividesAll = [&](const ScaledTerm& divisor) {
    return std::ranges::all_of(terms, [&](const ScaledTerm& term) {
      return isFloat(dtype) || std::fmod(term.coefficient, divisor.coefficient) == 0;
    });
  };
  if (mayLeaveFactor && !dividesAll(terms.back())) {
    const auto divisor = std::ranges::find_if(terms, dividesAll);
    mayLeaveFactor = divisor != terms.end();
    std::iter_swap(mayLeaveFactor ? divisor : terms.begin(), terms.end() - 1);
  }
  // The ratio of the lowest integer and -1 has to wrap around.
  const auto constant = [&](double x) {
    return builder.constant(isFloat(dtype) ? x : castNumber(x, DType::I64, dtype), dtype);
  };
  auto [factor, sum] = terms.back();
  terms.pop_back();
  if (!mayLeaveFactor && factor != 1)
    sum = builder.compute(Opcode::Mul, {constant(std::exchange(factor, 1)), sum});
  for (const ScaledTerm& term : terms) {
    const double ratio = term.coefficient / factor;
    if (std::abs(ratio) == 1)
      sum = builder.compute(ratio > 0 ? Opcode::Add : Opcode::Sub, {sum, term.value});
    else
      sum = builder.compute(Opcode::MulAdd, {constant(ratio), term.value, sum});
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
  case Op::Round:      return Opcode::Round;
  case Op::Add:        return Opcode::Add;
  case Op::Sub:        return Opcode::Sub;
  case Op::Mul:        return Opcode::Mul;
  case Op::Div:        return Opcode::Div;
  case Op::Max:        return Opcode::Max;
  case Op::Min:        return Opcode::Min;
  case Op::Less:       return Opcode::Less;
  case Op::Equal:      return Opcode::Equal;
  case Op::And:        return Opcode::And;
  case Op::Or:         return Opcode::Or;
  case Op::Xor:        return Opcode::Xor;
  case Op::ShiftLeft:  return Opcode::ShiftLeft;
  case Op::ShiftRight: return Opcode::ShiftRight;
  case Op::Select:     return Opcode::Select;
  default:             unreachable(infoOf(op).name);
  }
  // clang-format on
}

Register emitElementwise(KernelBuilder& builder, Op op, const std::vector<Register>& operands,
                         DType dtype) {
  const Vector x{&builder, operands.front()};
  const Vector y{&builder, operands.back()};
  if (op == Op::Detach || op == Op::CheckIndex) // Checks are made apart: see `withFault`.
    return x.value;
  if (op == Op::Cast)
    return cast(x, dtype).value;
  if (op == Op::RoundWithin)
    return roundWithin(x, {&builder, operands[1]}, y, dtype).value;
  if (op == Op::Floor)
    return floor(x).value;
  if (op == Op::Rem)
    return remainder(x, y).value;
  if (op == Op::Pow && !isFloat(dtype))
    return integerPower(x, y).value;
  if (isTranscendental(op))
    return transcendental(op, x.as(DType::F32), y.as(DType::F32)).as(dtype).value;
  return builder.compute(opcodeOf(op), operands, dtype);
}

Register emitWord(KernelBuilder& builder, const std::vector<Register>& terms) {
  const DType element = builder.typeOf(terms.front());
  const DType bits = bytesOf(element) == 1 ? DType::U8 : DType::U16;
  const DType type = wordOf(element, std::ssize(terms));
  Vector word{&builder, builder.constant(0, type)};
  for (size_t i = 0; i < terms.size(); ++i) {
    const Vector term = Vector{&builder, terms[i]}.bitsAs(bits).as(type);
    word = word.apply(Opcode::Or, term.apply(Opcode::ShiftLeft, i * infoOf(bits).digits));
  }
  return word.value;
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
