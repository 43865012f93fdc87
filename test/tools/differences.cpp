#include "differences.h"

#include "passes/differentiate.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc::test {
namespace {

/// A gradient can cancel to nothing, as that of a bias before batch norm does. Its error is then
/// measured against this share of the largest gradient.
constexpr double kSmallestGradientShare = 0.01;

bool isGradient(const std::string& name) {
  return name.starts_with(gradientName(""));
}

double largestMagnitude(const Elements& elements) {
  double largest = 0;
  for (const double element : elements)
    if (std::isfinite(element))
      largest = std::max(largest, std::abs(element));
  return largest;
}

/// Infinite if only one of the two is NaN.
double distance(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && !std::isfinite(expected)))
    return 0;
  if (actual == 0 && std::abs(expected) < std::numeric_limits<float>::min())
    return 0; // Denormals are flushed, so float32 has nothing nearer.
  return std::isnan(actual - expected) ? INFINITY : std::abs(actual - expected);
}

Difference differenceOf(const Elements& actual, const Elements& expected, double scale,
                        double tolerance) {
  ensure(actual.size() == expected.size(), "results have the interpreter's sizes");
  Difference difference;
  std::vector<size_t> wrong;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = distance(actual[i], expected[i]) / scale;
    difference.error = std::max(difference.error, error);
    if (error > tolerance)
      wrong.push_back(i);
  }
  if (!wrong.empty())
    difference.fault =
        fmt::format("error {:.1e}; {} of {} elements are wrong; element {} is {:.7g}, not {:.7g}",
                    difference.error, wrong.size(), actual.size(), wrong[0], actual[wrong[0]],
                    expected[wrong[0]]);
  return difference;
}

} // namespace

std::map<std::string, Difference> differences(const NamedElements& actual,
                                              const NamedElements& expected, double tolerance) {
  double largestGradient = 0;
  for (const auto& [name, elements] : expected)
    if (isGradient(name))
      largestGradient = std::max(largestGradient, largestMagnitude(elements));

  std::map<std::string, Difference> found;
  for (const auto& [name, elements] : expected) {
    const double floor = isGradient(name) ? kSmallestGradientShare * largestGradient : 0;
    const double scale = std::max(largestMagnitude(elements), floor);
    found[name] = differenceOf(actual.at(name), elements, scale == 0 ? 1 : scale, tolerance);
  }
  return found;
}

bool haveSameBits(const Elements& first, const Elements& second) {
  const auto bits = [](Number number) {
    return std::pair(toBits(DType::F64, number), toBits(DType::U64, std::abs(number)));
  };
  return std::ranges::equal(first, second, {}, bits, bits);
}

} // namespace nnc::test
