#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nnc {

/// The values that the 256 steps of a byte cover. It includes 0.
struct QuantizedRange {
  float low = 0;
  float high = 0;

  bool isEmpty() const { return low == high; }
  float scale() const;
  float zeroPoint() const;
};

/// Counts floats in bins that are a few percent of their values wide, so it needs no range to start
/// from.
class Histogram {
public:
  Histogram();

  /// Leaves out NaN and infinities. Returns the largest magnitude, which may be infinite.
  float add(std::span<const float> values);

  /// The one with the least squared error, from rounding within it and from clipping outside it.
  QuantizedRange bestRange() const;

private:
  std::vector<uint64_t> counts_;
};

} // namespace nnc
