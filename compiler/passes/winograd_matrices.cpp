#include "passes/winograd_matrices.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace nnc {
namespace {

/// Where the polynomials are evaluated, besides infinity: the sixteenths with the least error
/// growth. They come in pairs so that the transforms share partial sums.
const std::vector<double>& pointsOf(int64_t count) {
  static const std::vector<std::vector<double>> kPoints = {
      {},
      {0},
      {1, -1},
      {0, 1, -1},
      {0.4375, -0.4375, 1.25, -1.25},
      {0, 0.6875, -0.6875, 1.4375, -1.4375},
      {0.3125, -0.3125, 0.875, -0.875, 1.625, -1.625},
      {0, 0.5625, -0.5625, 1, -1, 1.75, -1.75},
  };
  return kPoints.at(count - 1);
}

double squaredNorm(const std::vector<double>& row) {
  return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
}

/// The coefficients, lowest first, of the monic polynomial with these roots.
std::vector<double> withRoots(const std::vector<double>& roots, size_t length) {
  std::vector<double> coefficients(length);
  coefficients[0] = 1;
  for (const double root : roots)
    for (size_t power = length; power-- > 0;)
      coefficients[power] = (power > 0 ? coefficients[power - 1] : 0) - root * coefficients[power];
  return coefficients;
}

/// Toom-Cook multiplication, transposed: evaluate at the points, multiply, and interpolate.
WinogradMatrices matricesAt(const std::vector<double>& points, int64_t outputs, int64_t taps) {
  const size_t count = points.size() + 1;
  WinogradMatrices matrices{.taps = Matrix(count, std::vector<double>(taps)),
                            .output = Matrix(outputs, std::vector<double>(count))};
  for (size_t j = 0; j < points.size(); ++j) {
    std::vector<double> others = points;
    std::erase(others, points[j]);
    matrices.image.push_back(withRoots(others, count));
    double scale = 1;
    for (const double other : others)
      scale /= points[j] - other;
    for (int64_t k = 0; k < taps; ++k)
      matrices.taps[j][k] = scale * std::pow(points[j], k);
    for (int64_t i = 0; i < outputs; ++i)
      matrices.output[i][j] = std::pow(points[j], i);
  }
  matrices.image.push_back(withRoots(points, count));
  matrices.taps.back().back() = 1;
  matrices.output.back().back() = 1;
  return matrices;
}

} // namespace

WinogradMatrices winogradMatrices(int64_t outputs, int64_t taps) {
  return matricesAt(pointsOf(outputs + taps - 1), outputs, taps);
}

WinogradMatrices integerWinogradMatrices(int64_t outputs, int64_t taps) {
  std::vector<double> points{0, 1, -1, 2, -2};
  points.resize(outputs + taps - 2);
  WinogradMatrices matrices = matricesAt(points, outputs, taps);
  // Each row of `taps` but the last has one denominator, which its first entry shows.
  const std::span rows(matrices.taps.data(), points.size());
  for (const std::vector<double>& row : rows)
    matrices.multiple = std::lcm(matrices.multiple, std::lround(1 / row.front()));
  const auto multiple = static_cast<double>(matrices.multiple);
  for (std::vector<double>& row : rows)
    for (double& entry : row)
      entry = std::round(entry * multiple);
  matrices.output.back().back() = multiple;
  return matrices;
}

double gainOf(const Matrix& matrix) {
  double gain = 0;
  for (const std::vector<double>& row : matrix)
    gain = std::max(gain, std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                                [](double x) { return std::abs(x); }));
  return gain;
}

double WinogradMatrices::errorGrowth() const {
  // Each product errs independently, in proportion to its size.
  double worst = 0;
  for (const std::vector<double>& row : output) {
    double variance = 0;
    for (size_t j = 0; j < row.size(); ++j)
      variance += row[j] * row[j] * squaredNorm(taps[j]) * squaredNorm(image[j]);
    worst = std::max(worst, variance);
  }
  return std::sqrt(worst / static_cast<double>(taps.front().size()));
}

} // namespace nnc
