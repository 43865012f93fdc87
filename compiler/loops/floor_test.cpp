#include "loops/floor_test.h"

#include <algorithm>
#include <limits>

namespace nnc::loops {
namespace {

/// Adding up lanes is slow, so it is done once for the least magnitudes of this many pixels.
constexpr int64_t kPixelsInGroup = 4;
/// Where an image is flat, a channel's pixels are alike, and near zero by chance as often as a
/// single element is. Their mean square may be this many times below the floor, and so may that of
/// few lanes.
constexpr double kSlackForChance = 16;
constexpr int64_t kFewestLanesToAverage = 4;

} // namespace

void FloorTest::addPixel(Register estimate, std::optional<Register> bias) {
  if (pixels_ < kPixelsInGroup) {
    const Register value = bias ? compute(Opcode::Add, {estimate, *bias}) : estimate;
    squares_ = pixels_ == 0 ? compute(Opcode::Mul, {value, value})
                            : compute(Opcode::MulAdd, {value, value, squares_});
  }
  // Magnitudes are ordered as their bits are, and the minimum of integers is the faster one.
  const Register bits =
      builder_.compute(Opcode::Reinterpret, {compute(Opcode::Abs, {estimate})}, DType::I32);
  if (pixels_++ % kPixelsInGroup == 0) {
    least_.push_back(bits);
    return;
  }
  const Register isLess = builder_.compute(Opcode::Less, {bits, least_.back()});
  least_.back() = builder_.compute(Opcode::Select, {isLess, bits, least_.back()});
}

Register FloorTest::require(Register passed) {
  const auto samples = static_cast<double>(std::min(pixels_, kPixelsInGroup));
  passed = requireMargin(marginOf(squares_, builder_.constant(kSlackForChance / samples)), passed);

  std::vector<Register> margins;
  margins.reserve(least_.size());
  for (const Register bits : least_) {
    const Register least = compute(Opcode::Reinterpret, {bits});
    margins.push_back(
        marginOf(least, lanes_ >= kFewestLanesToAverage
                            ? least
                            : compute(Opcode::Mul, {least, builder_.constant(kSlackForChance)})));
  }
  for (const Register sums : sumsOfLanes(margins))
    passed = requireMargin(sums, passed);
  return passed;
}

Register FloorTest::compute(Opcode opcode, const std::vector<Register>& operands) {
  return builder_.compute(opcode, operands, DType::F32);
}

/// How far `a * b` is above the floor, or zero in a lane that does not matter.
Register FloorTest::marginOf(Register a, Register b) {
  const Register margin = compute(Opcode::MulAdd, {a, b, compute(Opcode::Neg, {floor_})});
  if (lanes_ == 1 || lanes_ == builder_.lanes())
    return margin;
  const Register matters =
      builder_.within(builder_.space().lane(builder_.lanes()), {0, lanes_ - 1});
  return compute(Opcode::Select, {matters, margin, builder_.constant(0)});
}

/// Zero passes, so that a tile of zeros does. A floor that is not finite leaves -inf or NaN, which
/// fail.
Register FloorTest::requireMargin(Register margin, Register passed) {
  const Register belowZero = builder_.constant(-std::numeric_limits<float>::min());
  return builder_.compute(Opcode::Select, {compute(Opcode::Less, {belowZero, margin}), passed,
                                           builder_.constant(0, DType::I32)});
}

/// Each vector's sum, in some lanes of one of the results. At each step two vectors become one.
std::vector<Register> FloorTest::sumsOfLanes(std::vector<Register> vectors) {
  const Register lane = builder_.indexValue(builder_.space().lane(builder_.lanes()), DType::I32);
  for (int64_t width = builder_.lanes() / 2; width > 0; width /= 2) {
    const Register distance = builder_.constant(static_cast<double>(width), DType::I32);
    const Register isRight = builder_.compute(Opcode::And, {lane, distance});
    std::vector<Register> merged;
    for (size_t i = 0; i < vectors.size(); i += 2) {
      const Register left = vectors[i];
      const Register right = vectors[std::min(i + 1, vectors.size() - 1)];
      const Register staying = compute(Opcode::Select, {isRight, right, left});
      const Register moving = compute(Opcode::Select, {isRight, left, right});
      merged.push_back(
          compute(Opcode::Add, {staying, compute(Opcode::SwapLanes, {moving, distance})}));
    }
    vectors = std::move(merged);
  }
  return vectors;
}

} // namespace nnc::loops
