#include "loops/half_floats.h"

namespace nnc::loops {
namespace {

using enum Opcode;

constexpr int32_t kInfinityBits = 0x7f800000;
constexpr int32_t kHalfSign = 0x8000;
/// A BF16 is the upper half of a float32.
constexpr int kHalfBits = 16;

// How an F16 differs from a float32.
constexpr int kMissingFractionBits = 13;
constexpr int32_t kBiasDifference = (127 - 15) << 23;
constexpr int32_t kF16Infinity = 0x7c00;
constexpr double kF16LeastNormal = 0x1p-14;
constexpr double kF16LeastDenormal = 0x1p-24;

/// Drops the low `count` bits, rounding to nearest, and from halfway to even.
Vector shiftedRounding(Vector bits, int count) {
  const Vector isOdd = bits.apply(ShiftRight, count).apply(And, 1);
  return bits.apply(Add, (1 << (count - 1)) - 1).apply(Add, isOdd).apply(ShiftRight, count);
}

/// `size` is the bits of an F16 without its sign.
Vector float32BitsOf(Vector size) {
  const Vector shifted = size.apply(ShiftLeft, kMissingFractionBits);
  const Vector normal = shifted.apply(Add, kBiasDifference);
  const Vector notFinite = shifted.apply(Or, kInfinityBits);
  const Vector large = select(size.apply(Less, kF16Infinity), normal, notFinite);
  const Vector denormal = size.as(DType::F32).apply(Mul, kF16LeastDenormal).bitsAs(DType::I32);
  return select(size.apply(Less, kF16LeastNormal / kF16LeastDenormal), denormal, large);
}

/// `size` is a float32 that is not negative.
Vector f16BitsOf(Vector size) {
  const Vector rebiased = size.bitsAs(DType::I32).apply(Sub, kBiasDifference);
  const Vector normal = shiftedRounding(rebiased, kMissingFractionBits).apply(Min, kF16Infinity);
  // The last place of 0.5 is the least denormal, so the sum has the answer in its low bits.
  const Vector denormal = size.apply(Add, 0.5).bitsAs(DType::I32).apply(And, kHalfSign - 1);
  return select(size.apply(Less, kF16LeastNormal), denormal, normal);
}

} // namespace

Vector fromHalf(Vector half) {
  const Vector bits = half.bitsAs(DType::U16).as(DType::I32);
  if (half.dtype() == DType::BF16)
    return bits.apply(ShiftLeft, kHalfBits).bitsAs(DType::F32);
  const Vector sign = bits.apply(And, kHalfSign).apply(ShiftLeft, kHalfBits);
  return float32BitsOf(bits.apply(And, kHalfSign - 1)).apply(Or, sign).bitsAs(DType::F32);
}

Vector toHalf(Vector x, DType dtype) {
  const Vector size = x.apply(Abs);
  const Vector sign = x.bitsAs(DType::I32).apply(ShiftRight, kHalfBits).apply(And, kHalfSign);
  const Vector rounded =
      dtype == DType::F16 ? f16BitsOf(size) : shiftedRounding(size.bitsAs(DType::I32), kHalfBits);
  const Vector notANumber = sign.number(kHalfSign - 1);
  return select(x.apply(Equal, x), rounded, notANumber)
      .apply(Or, sign)
      .as(DType::U16)
      .bitsAs(dtype);
}

} // namespace nnc::loops
