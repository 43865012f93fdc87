#include "graph/extent.h"

#include <algorithm>
#include <cmath>
#include <variant>

namespace nnc {
namespace {

/// What a size without a bound is taken to reach.
constexpr double kLargestSize = 0x1p31;
/// A range ends here at the latest, which leaves room to add to it.
constexpr double kFarthest = 0x1p60;
/// Thirds and fifths are not exact in a double.
constexpr double kSlack = 1e-5;

struct Span {
  double low = 0;
  double high = 0;

  Span operator+(Span other) const { return {low + other.low, high + other.high}; }
  Span operator*(Span other) const {
    const auto [least, most] =
        std::minmax({low * other.low, low * other.high, high * other.low, high * other.high});
    return {std::clamp(least, -kFarthest, kFarthest), std::clamp(most, -kFarthest, kFarthest)};
  }
};

/// The name of a size, or the number of a division, which stands for the fraction that it drops.
using Unknown = std::variant<std::string, size_t>;

/// A value as multiples of unknowns plus a `rest`. Unlike plain intervals, this sees that
/// `2*((h + 1)/2) - h` is 0 or 1, also where `h` is itself a quotient.
struct Estimate {
  Span values;
  Span rest;
  std::map<Unknown, double> slopes;
};

class Estimator {
public:
  explicit Estimator(const Sizes& bounds) : bounds_(bounds) {}

  static Estimate number(int64_t value) {
    return between({static_cast<double>(value), static_cast<double>(value)});
  }

  Estimate size(const std::string& name) const { return {spanOf(name), {}, {{name, 1}}}; }

  Estimate add(Estimate left, const Estimate& right) const {
    left.values = left.values + right.values;
    left.rest = left.rest + right.rest;
    for (const auto& [name, slope] : right.slopes)
      left.slopes[name] += slope;
    return narrowed(std::move(left));
  }

  static Estimate multiply(const Estimate& left, const Estimate& right) {
    return left.values.low == left.values.high ? scaled(right, left.values.low)
                                               : between(left.values * right.values);
  }

  Estimate floorDiv(const Estimate& dividend, int64_t divisor) {
    const double step = 1 / static_cast<double>(divisor);
    Estimate quotient = scaled(dividend, step);
    if (dividend.rest.low == dividend.rest.high)
      quotient.slopes[numberOf({dividend.slopes, dividend.rest.low, step})] -= 1;
    else
      quotient.rest.low -= 1 - step;
    quotient.values = {std::floor(quotient.values.low + step / 2),
                       std::floor(quotient.values.high + step / 2)};
    return quotient;
  }

  static Estimate negativePart(const Estimate& x) {
    return x.values.high <= 0 ? x : between({std::min(x.values.low, 0.0), 0});
  }

private:
  struct Division {
    std::map<Unknown, double> slopes;
    double constant;
    double step;

    bool operator==(const Division&) const = default;
  };

  size_t numberOf(Division division) {
    const size_t number = std::ranges::find(divisions_, division) - divisions_.begin();
    if (number == divisions_.size())
      divisions_.push_back(std::move(division));
    return number;
  }

  static Estimate between(Span values) { return {values, values}; }

  static Estimate scaled(Estimate x, double factor) {
    x.values = x.values * Span{factor, factor};
    x.rest = x.rest * Span{factor, factor};
    for (auto& [name, slope] : x.slopes)
      slope *= factor;
    return x;
  }

  Span spanOf(const Unknown& unknown) const {
    if (const auto* division = std::get_if<size_t>(&unknown))
      return {0, 1 - divisions_[*division].step};
    const auto& name = std::get<std::string>(unknown);
    return {1, bounds_[name] == 0 ? kLargestSize : static_cast<double>(bounds_[name])};
  }

  Estimate narrowed(Estimate x) const {
    Span linear = x.rest;
    for (const auto& [name, slope] : x.slopes)
      linear = linear + spanOf(name) * Span{slope, slope};
    x.values = {std::max(x.values.low, std::ceil(linear.low - kSlack)),
                std::min(x.values.high, std::floor(linear.high + kSlack))};
    return x;
  }

  const Sizes& bounds_;
  std::vector<Division> divisions_;
};

} // namespace

Interval Extent::range(const Sizes& bounds) const {
  if (isFixed())
    return {constant_, constant_};
  if (const std::optional<std::string> name = asSize(); name && bounds[*name] != 0)
    return {1, bounds[*name]};
  const auto whole = [](double number) {
    return static_cast<int64_t>(std::clamp(number, -kFarthest, kFarthest));
  };
  const Span values = computeWith(Estimator(bounds)).values;
  return {whole(values.low), whole(values.high)};
}

} // namespace nnc
