#pragma once

#include "support/arithmetic.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace nnc {

inline constexpr std::string_view kBatchName = "batch";

/// A number for each size: its value in one call, or its bound.
struct Sizes {
  struct Size {
    std::string name;
    /// 0 for a bound that is not set yet.
    int64_t value = 0;
    bool operator==(const Size&) const = default;
  };

  int64_t batch = 1;
  /// In order of their first use by an input.
  std::vector<Size> others;

  /// 0 if there is no such size.
  int64_t operator[](std::string_view name) const;
  /// Adds the size if it is new.
  void set(std::string_view name, int64_t value);
  bool areAllSet() const;
  Sizes withBatch(int64_t samples) const { return {samples, others}; }
  bool operator==(const Sizes&) const = default;
};

/// The length of an axis: a number, or an expression over sizes, which are the lengths that each
/// call chooses. A size is known by its name, and is at least 1.
///
/// The expression is kept as a sum of products, so `==` holds for the usual ways of writing one
/// extent. Extents that are not `==` may still have the same value in a call.
class Extent {
public:
  struct Factor;
  struct Term;
  /// By name of a size.
  using Replacements = std::map<std::string, Extent, std::less<>>;

  Extent(int64_t number = 0) : constant_(number) {} // Implicit, so that `extent + 1` reads well.
  static Extent ofSize(std::string name);

  bool isFixed() const { return !terms_; }
  /// The number. Throws UserError if the extent varies.
  int64_t fixed() const;
  /// The name, if the extent is exactly one size.
  std::optional<std::string> asSize() const;
  /// The names of the sizes that it depends on.
  std::vector<std::string> sizes() const;
  bool dependsOn(std::string_view size) const;

  int64_t at(const Sizes& values) const;
  /// Holds all values that it takes as each size runs from 1 to its bound, if it has one.
  Interval range(const Sizes& bounds) const;
  /// With these sizes replaced, and without any minimum whose outcome the bounds decide.
  Extent substitute(const Replacements& replacements, const Sizes& bounds = {0}) const;

  /// Computes it in another arithmetic: `number(n)`, `size(name)`, `add(a, b)`, `multiply(a, b)`,
  /// `floorDiv(a, n)`, and `negativePart(a)`, which is `min(a, 0)`.
  template <typename Arithmetic>
  auto computeWith(Arithmetic&& arithmetic) const -> decltype(arithmetic.number(0));

  friend Extent operator+(const Extent& left, const Extent& right);
  friend Extent operator*(const Extent& left, const Extent& right);
  friend Extent operator-(const Extent& left, const Extent& right) { return left + right * -1; }
  friend bool operator==(const Extent& left, const Extent& right);
  /// The divisor is positive.
  friend Extent floorDiv(const Extent& dividend, int64_t divisor);
  friend Extent minOf(const Extent& left, const Extent& right);
  /// The extent that gives `dividend` when multiplied by `divisor`, if there is one.
  friend std::optional<Extent> exactQuotient(const Extent& dividend, const Extent& divisor);

  using NameText = std::function<std::string(const std::string&)>;
  /// As users write it: "2*length + 1", "(height + 1)/2".
  friend std::string toString(const Extent& extent, const NameText& nameText);

private:
  friend struct ExtentAlgebra;

  int64_t constant_ = 0;
  /// In a fixed order; null if there are none.
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Extent::Factor {
  enum class Kind { Size, Quotient, NegativePart };

  Kind kind = Kind::Size;
  std::string name;
  Extent argument;
  int64_t divisor = 1;
};

struct Extent::Term {
  int64_t coefficient = 1;
  std::vector<Factor> factors;
};

/// The number of samples.
inline const Extent kBatch = Extent::ofSize(std::string(kBatchName));

std::string toString(const Extent& extent);
Extent ceilDiv(const Extent& dividend, int64_t divisor);
Extent maxOf(const Extent& left, const Extent& right);
/// Whether that holds for all sizes, as far as can be told.
bool isAlwaysAtMost(const Extent& left, const Extent& right);

template <typename Arithmetic>
auto Extent::computeWith(Arithmetic&& arithmetic) const -> decltype(arithmetic.number(0)) {
  const auto valueOf = [&](const Factor& factor) {
    if (factor.kind == Factor::Kind::Size)
      return arithmetic.size(factor.name);
    const auto argument = factor.argument.computeWith(arithmetic);
    return factor.kind == Factor::Kind::Quotient ? arithmetic.floorDiv(argument, factor.divisor)
                                                 : arithmetic.negativePart(argument);
  };
  auto sum = arithmetic.number(constant_);
  for (size_t i = 0; terms_ && i < terms_->size(); ++i) {
    auto product = arithmetic.number((*terms_)[i].coefficient);
    for (const Factor& factor : (*terms_)[i].factors)
      product = arithmetic.multiply(product, valueOf(factor));
    sum = arithmetic.add(sum, product);
  }
  return sum;
}

} // namespace nnc
