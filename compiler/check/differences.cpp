#include "check/differences.h"

#include "passes/differentiate.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc {
namespace {

/// A gradient can cancel to nothing, as that of a bias before batch norm does. Its error is then
/// measured against this share of the largest gradient.
constexpr double kSmallestGradientShare = 0.01;
/// Rounding to this many errs by about a third of the 1e-5 that one layer may.
constexpr int kFewestBits = 18;

bool isGradient(const std::string& name) {
  return name.starts_with(gradientName(""));
}

double largestMagnitude(const Elements& elements) {
  Number largest = 0;
  for (const Number element : elements)
    if (std::isfinite(element))
      largest = std::max(largest, std::abs(element));
  return static_cast<double>(largest);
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
  if (wrong.empty())
    return difference;
  difference.firstWrong = wrong[0];
  difference.fault =
      fmt::format("error {:.1e}; {} of {} elements are wrong; element {} is {:.{}g}, not {:.{}g}",
                  difference.error, wrong.size(), actual.size(), wrong[0], actual[wrong[0]], digits,
                  expected[wrong[0]], digits);
  return difference;
}

DType typeOf(const std::string& name, const Graph& meaning) {
  const auto result = std::ranges::find(meaning.results, name, &Result::name);
  return result == meaning.results.end() ? DType::F32 : result->value->dtype;
}

} // namespace

Differences differences(const NamedElements& actual, const NamedElements& expected,
                        const Graph& meaning, double tolerance) {
  double largestGradient = 0;
  for (const auto& [name, elements] : expected)
    if (isGradient(name))
      largestGradient = std::max(largestGradient, largestMagnitude(elements));

  Differences found;
  for (const auto& [name, elements] : expected) {
    const double floor = isGradient(name) ? kSmallestGradientShare * largestGradient : 0;
    const double scale = std::max(largestMagnitude(elements), floor);
    found[name] = differenceOf(actual.at(name), elements, typeOf(name, meaning),
                               scale == 0 ? 1 : scale, tolerance);
  }
  return found;
}

bool roundingExplains(const Differences& found, const Graph& meaning,
                      const std::function<NamedElements(int)>& interpretWith) {
  Differences open = found;
  std::erase_if(open, [](const auto& each) { return each.second.fault.empty(); });
  const NamedElements exact = interpretWith(kFullPrecision);
  for (int precision = kFewestBits;
       precision <= std::numeric_limits<float>::digits && !open.empty(); ++precision)
    for (const auto& [name, noise] : differences(interpretWith(precision), exact, meaning, 0))
      if (open.contains(name) && open[name].error <= noise.error)
        open.erase(name);
  return open.empty();
}

NamedElements interpretByName(const Graph& graph, const NamedElements& sources, const Sizes& sizes,
                              int precision) {
  std::vector<Elements> results = interpret(graph, sources, sizes, precision);
  NamedElements named;
  for (size_t i = 0; i < results.size(); ++i)
    named[graph.results[i].name] = std::move(results[i]);
  return named;
}

bool haveSameBits(const Elements& first, const Elements& second) {
  const auto bits = [](Number number) {
    return std::pair(toBits(DType::F64, number), toBits(DType::U64, std::abs(number)));
  };
  return std::ranges::equal(first, second, {}, bits, bits);
}

} // namespace nnc
