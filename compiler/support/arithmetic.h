#pragma once

#include <cstdint>

namespace nnc {

/// Throws UserError.
[[noreturn]] void failOverflow();

// Sums and products of indices, which must never wrap around in silence.

constexpr int64_t checkedAdd(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum))
    failOverflow();
  return sum;
}

constexpr int64_t checkedMul(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product))
    failOverflow();
  return product;
}

// Division that rounds the same way on both sides of zero. Divisors are positive.

constexpr int64_t floorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

constexpr int64_t floorMod(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return checkedMul(ceilDiv(value, multiple), multiple);
}

/// The size, at most `limit` but at least 1, that cuts `extent` into the most equal pieces.
constexpr int64_t evenPiece(int64_t extent, int64_t limit) {
  return ceilDiv(extent, ceilDiv(extent, limit > 1 ? limit : 1));
}

/// A closed range of integers.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;

  int64_t size() const { return checkedAdd(checkedAdd(high, checkedMul(low, -1)), 1); }
  bool contains(Interval other) const { return low <= other.low && other.high <= high; }
  bool overlaps(Interval other) const { return low <= other.high && other.low <= high; }
  bool operator==(const Interval&) const = default;

  Interval operator+(Interval other) const {
    return {checkedAdd(low, other.low), checkedAdd(high, other.high)};
  }
  Interval operator*(int64_t factor) const {
    return {checkedMul(factor < 0 ? high : low, factor),
            checkedMul(factor < 0 ? low : high, factor)};
  }
};

} // namespace nnc
