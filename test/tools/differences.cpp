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
Number distance(Number actual, Number expected) {
  if (actual == expected || (std::isnan(actual) && !std::isfinite(expected)))
    return 0;
  if (actual == 0 && std::abs(expected) < std::numeric_limits<float>::min())
    return 0; // Denormals are flushed, so float32 has nothing nearer.
  return std::isnan(actual - expected) ? INFINITY : std::abs(actual - expected);
}

bool areNeighbours(DType dtype, Number actual, Number expected) {
  const uint64_t first = toBits(dtype, actual);
  const uint64_t second = toBits(dtype, expected);
  return std::max(first, second) - std::min(first, second) <= 1;
}

Difference differenceOf(const Elements& actual, const Elements& expected, DType dtype, double scale,
                        double tolerance) {
  ensure(actual.size() == expected.size(), "results have the interpreter's sizes");
  Difference difference;
  std::vector<size_t> wrong;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (isHalf(dtype) && areNeighbours(dtype, actual[i], expected[i]))
      continue;
    const auto error = static_cast<double>(distance(actual[i], expected[i]) / scale);
    difference.error = std::max(difference.error, error);
    if (error > (isFloat(dtype) ? tolerance : 0))
      wrong.push_back(i);
  }
  const int digits = isFloat(dtype) ? 7 : 20;
  if (!wrong.empty())
    difference.fault =
        fmt::format("error {:.1e}; {} of {} elements are wrong; element {} is {:.{}g}, not {:.{}g}",
                    difference.error, wrong.size(), actual.size(), wrong[0], actual[wrong[0]],
                    digits, expected[wrong[0]], digits);
  return difference;
}

DType typeOf(const std::string& name, const Graph& meaning) {
  const auto result = std::ranges::find(meaning.results, name, &Result::name);
  return result == meaning.results.end() ? DType::F32 : result->value->dtype;
}

} // namespace

std::map<std::string, Difference> differences(const NamedElements& actual,
                                              const NamedElements& expected, const Graph& meaning,
                                              double tolerance) {
  double largestGradient = 0;
  for (const auto& [name, elements] : expected)
    if (isGradient(name))
      largestGradient = std::max(largestGradient, largestMagnitude(elements));

  std::map<std::string, Difference> found;
  for (const auto& [name, elements] : expected) {
    const double floor = isGradient(name) ? kSmallestGradientShare * largestGradient : 0;
    const double scale = std::max(largestMagnitude(elements), floor);
    found[name] = differenceOf(actual.at(name), elements, typeOf(name, meaning),
                               scale == 0 ? 1 : scale, tolerance);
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
