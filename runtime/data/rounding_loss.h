#pragma once

#include <cstddef>
#include <limits>

namespace nnc::data {

/// Finds out whether float32 blurs the differences among a column's numbers, as it does for Unix
/// timestamps.
class RoundingLoss {
public:
  /// Whether float32 has gaps of more than 1 there.
  static bool isLarge(double value);

  /// `beside` is a large number in another column of the row, or 0.
  void add(double value, double beside);

  bool blursDifferences() const;
  double largestError() const { return largestError_; }

private:
  size_t count_ = 0;
  /// Those whose distance from a neighbour is not much more than their rounding error.
  size_t blurred_ = 0;
  double above_ = 0;
  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -std::numeric_limits<double>::infinity();
  double largestError_ = 0;
};

} // namespace nnc::data
