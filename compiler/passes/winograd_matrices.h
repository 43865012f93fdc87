#pragma once

#include <cstdint>
#include <vector>

namespace nnc {

/// The most products along one axis. More would err too much in single precision.
inline constexpr int64_t kMostWinogradPoints = 8;

using Matrix = std::vector<std::vector<double>>;

/// The algorithm F(outputs, taps), which takes `outputs + taps - 1` multiplications:
///
///     y = output * ((taps * g) . (image * x))   where y[i] = sum over k of g[k] * x[i + k]
struct WinogradMatrices {
  Matrix image;
  Matrix taps;
  Matrix output;
  int64_t multiple = 1;

  /// How many times larger rounding errors become than in a direct sum.
  double errorGrowth() const;
};

WinogradMatrices winogradMatrices(int64_t outputs, int64_t taps);

/// The most products along one axis for which transformed bytes can fit in 16 bits.
inline constexpr int64_t kMostIntegerWinogradPoints = 6;

/// With whole numbers only, which give `multiple` times the result.
WinogradMatrices integerWinogradMatrices(int64_t outputs, int64_t taps);

/// How many times larger than any element of a vector one of its transform can be.
double gainOf(const Matrix& matrix);

} // namespace nnc
