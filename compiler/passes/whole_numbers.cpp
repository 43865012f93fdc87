#include "passes/whole_numbers.h"

#include "graph/access.h"
#include "graph/quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc {
namespace {

/// Quantising arithmetic is only a few nodes deep.
constexpr int kDeepest = 8;
/// Nothing is gained by knowing a wider range of bytes exactly, and weights take long to read.
constexpr int kWidestUsefulRange = 128;

Interval hull(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

std::optional<Interval> exactly(Number x) {
  if (std::abs(x) > kLargestRoundingBound || x != std::rint(x))
    return std::nullopt;
  return Interval{static_cast<int64_t>(x), static_cast<int64_t>(x)};
}

bool isSmallInteger(DType dtype) {
  return isInteger(dtype) && bytesOf(dtype) <= 2;
}

bool canHold(DType dtype, Interval range) {
  return !isHalf(dtype) && magnitudeOf(range) <= kLargestRoundingBound &&
         convertedTo(dtype, range.low) == range.low && convertedTo(dtype, range.high) == range.high;
}

template <typename Byte>
Interval rangeOfBytes(const Literal& values) {
  Byte least = std::numeric_limits<Byte>::max();
  Byte most = std::numeric_limits<Byte>::min();
  for (const std::byte bits : values.bytes()) {
    least = std::min(least, static_cast<Byte>(bits));
    most = std::max(most, static_cast<Byte>(bits));
    if (most - least > kWidestUsefulRange)
      return limitsOf(values.dtype());
  }
  return {least, most};
}

std::optional<Interval> rangeOfConstant(Value node) {
  if (const std::optional<Number> number = node->splat())
    return exactly(*number);
  if (node->dtype == DType::I8)
    return rangeOfBytes<int8_t>(*node->values);
  return node->dtype == DType::U8 ? std::optional(rangeOfBytes<uint8_t>(*node->values))
                                  : std::nullopt;
}

std::optional<Interval> rangeOf(Value node, int depth);

/// As if nothing wrapped around.
std::optional<Interval> rangeByOperands(Value node, int depth) {
  const auto operand = [&](size_t i) { return rangeOf(node->operands[i], depth - 1); };
  switch (node->op) {
  case Op::Constant:
    return rangeOfConstant(node);
  case Op::RoundWithin:
    return roundingBoundsOf(node);
  case Op::Cast:
  case Op::Reshape:
    return operand(0);
  case Op::Add:
  case Op::Sub: {
    const std::optional<Interval> left = operand(0);
    const std::optional<Interval> right = left ? operand(1) : std::nullopt;
    return right ? std::optional(*left + *right * (node->op == Op::Add ? 1 : -1)) : std::nullopt;
  }
  case Op::View: {
    const std::optional<Interval> inside = operand(0);
    const std::optional<Interval> outside = overhangs(node, 0) ? exactly(node->fill) : inside;
    return inside && outside ? std::optional(hull(*inside, *outside)) : std::nullopt;
  }
  case Op::Concat: {
    std::optional<Interval> all = operand(0);
    for (size_t i = 1; all && i < node->operands.size(); ++i) {
      const std::optional<Interval> part = operand(i);
      all = part ? std::optional(hull(*all, *part)) : std::nullopt;
    }
    return all;
  }
  default:
    return std::nullopt;
  }
}

std::optional<Interval> rangeOf(Value node, int depth) {
  if (const auto range = depth > 0 ? rangeByOperands(node, depth) : std::nullopt;
      range && canHold(node->dtype, *range))
    return range;
  return isSmallInteger(node->dtype) ? std::optional(limitsOf(node->dtype)) : std::nullopt;
}

} // namespace

std::optional<Interval> wholeRangeOf(Value node) {
  return rangeOf(node, kDeepest);
}

int64_t magnitudeOf(Interval range) {
  return std::max(-range.low, range.high);
}

bool isExactWith(const MatrixInstruction& dot, Value right) {
  if (dot.largestRight == 0)
    return true;
  const std::optional<Interval> range = wholeRangeOf(right);
  return range && magnitudeOf(*range) <= dot.largestRight;
}

std::optional<double> largestSumOf(Value product) {
  auto largest = static_cast<double>(elementCount(plannedReduction(product)));
  for (const Value operand : product->operands) {
    const std::optional<Interval> range = wholeRangeOf(operand);
    if (!range)
      return std::nullopt;
    largest *= static_cast<double>(magnitudeOf(*range));
  }
  return largest;
}

} // namespace nnc
