#include "graph/extent.h"

#include "graph/sizes.h"
#include "support/error.h"

#include <algorithm>
#include <compare>
#include <numeric>
#include <span>

namespace nnc {

using Factor = Extent::Factor;
using Term = Extent::Term;

/// Past this, multiplying out would take longer than any real model needs.
constexpr size_t kMostTerms = 256;

/// The arithmetic of extents in their normal form. As an argument of `computeWith`, it substitutes.
struct ExtentAlgebra {
  const Extent::Replacements& replacements;
  const Sizes& bounds;

  static Extent number(int64_t value) { return value; }
  Extent size(const std::string& name) const {
    const auto replaced = replacements.find(name);
    return replaced == replacements.end() ? Extent::ofSize(name) : replaced->second;
  }
  static Extent add(const Extent& left, const Extent& right) { return left + right; }
  static Extent multiply(const Extent& left, const Extent& right) { return left * right; }
  static Extent floorDiv(const Extent& dividend, int64_t divisor);
  Extent negativePart(const Extent& argument) const;

  static std::span<const Term> termsOf(const Extent& extent) {
    return extent.terms_ ? std::span(*extent.terms_) : std::span<const Term>();
  }

  /// The constant is a term without factors.
  static std::vector<Term> allTermsOf(const Extent& extent) {
    std::vector<Term> terms(termsOf(extent).begin(), termsOf(extent).end());
    if (extent.constant_ != 0)
      terms.push_back({extent.constant_});
    return terms;
  }

  static std::strong_ordering compareFactors(const Factor& a, const Factor& b) {
    if (const auto order =
            std::tie(a.kind, a.name, a.divisor) <=> std::tie(b.kind, b.name, b.divisor);
        order != 0)
      return order;
    return compare(a.argument, b.argument);
  }

  /// Higher degrees first. Multiplying keeps this order, which long division relies on.
  static std::strong_ordering compareProducts(const Term& a, const Term& b) {
    if (a.factors.size() != b.factors.size())
      return b.factors.size() <=> a.factors.size();
    return std::lexicographical_compare_three_way(
        a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(), compareFactors);
  }

  static std::strong_ordering compare(const Extent& a, const Extent& b) {
    if (a.constant_ != b.constant_ || a.terms_ == b.terms_)
      return a.constant_ <=> b.constant_;
    const std::span left = termsOf(a);
    const std::span right = termsOf(b);
    return std::lexicographical_compare_three_way(
        left.begin(), left.end(), right.begin(), right.end(), [](const Term& x, const Term& y) {
          return x.coefficient != y.coefficient ? x.coefficient <=> y.coefficient
                                                : compareProducts(x, y);
        });
  }

  static bool precedes(const Factor& a, const Factor& b) { return compareFactors(a, b) < 0; }

  static Extent sumOf(std::vector<Term> terms) {
    std::ranges::sort(terms,
                      [](const Term& a, const Term& b) { return compareProducts(a, b) < 0; });
    Extent sum;
    std::vector<Term> merged;
    for (Term& term : terms) {
      if (term.factors.empty())
        sum.constant_ = checkedAdd(sum.constant_, term.coefficient);
      else if (!merged.empty() && compareProducts(merged.back(), term) == 0)
        merged.back().coefficient = checkedAdd(merged.back().coefficient, term.coefficient);
      else
        merged.push_back(std::move(term));
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    if (merged.size() > kMostTerms)
      fail("the length of an axis is past the limit of {} terms", kMostTerms);
    if (!merged.empty())
      sum.terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
    return sum;
  }

  static Extent of(Factor factor) { return sumOf({{1, {std::move(factor)}}}); }

  /// Null unless the extent is one factor plus a number.
  static const Factor* onlyFactorOf(const Extent& extent) {
    const std::span terms = termsOf(extent);
    const bool isOne = terms.size() == 1 && terms[0].coefficient == 1;
    return isOne && terms[0].factors.size() == 1 ? terms[0].factors.data() : nullptr;
  }
};

Extent ExtentAlgebra::floorDiv(const Extent& dividend, int64_t divisor) {
  std::vector<Term> whole{{nnc::floorDiv(dividend.constant_, divisor)}};
  std::vector<Term> rest;
  int64_t common = divisor;
  for (const Term& term : termsOf(dividend)) {
    common = std::gcd(common, term.coefficient);
    if (term.coefficient % divisor == 0)
      whole.push_back({term.coefficient / divisor, term.factors});
    else
      rest.push_back(term);
  }
  if (rest.empty())
    return sumOf(std::move(whole));
  for (Term& term : rest)
    term.coefficient /= common;
  const int64_t offset = floorMod(dividend.constant_, divisor) / common;
  const Extent argument = sumOf(std::move(rest)) + offset;
  divisor /= common;

  const Factor* inner = onlyFactorOf(argument);
  if (inner && inner->kind == Factor::Kind::Quotient)
    return sumOf(std::move(whole)) + floorDiv(inner->argument + checkedMul(offset, inner->divisor),
                                              checkedMul(inner->divisor, divisor));
  return sumOf(std::move(whole)) + of({Factor::Kind::Quotient, {}, argument, divisor});
}

Extent ExtentAlgebra::negativePart(const Extent& argument) const {
  const Interval values = argument.range(bounds);
  if (values.low >= 0 || values.high <= 0)
    return values.low >= 0 ? 0 : argument;
  // min(-x, 0) is written min(x, 0) - x, so that min(a, b) and min(b, a) come out the same.
  if (termsOf(argument).front().coefficient < 0)
    return negativePart(argument * -1) + argument;
  return of({Factor::Kind::NegativePart, {}, argument});
}

int64_t Sizes::operator[](std::string_view name) const {
  if (name == kBatchName)
    return batch;
  const auto size = std::ranges::find(others, name, &Size::name);
  return size == others.end() ? 0 : size->value;
}

void Sizes::set(std::string_view name, int64_t value) {
  const auto size = std::ranges::find(others, name, &Size::name);
  if (name == kBatchName)
    batch = value;
  else if (size != others.end())
    size->value = value;
  else
    others.push_back({std::string(name), value});
}

bool Sizes::areAllSet() const {
  return std::ranges::count(others, 0, &Size::value) == 0;
}

Extent Extent::ofSize(std::string name) {
  return ExtentAlgebra::of({Factor::Kind::Size, std::move(name)});
}

VaryingExtent::VaryingExtent(const Extent& extent)
    : UserError(fmt::format("the length {} varies, but here it must be known when compiling",
                            toString(extent))),
      sizes(extent.sizes()) {}

int64_t Extent::fixed() const {
  if (!isFixed())
    throw VaryingExtent(*this);
  return constant_;
}

std::optional<std::string> Extent::asSize() const {
  const Factor* factor = constant_ == 0 ? ExtentAlgebra::onlyFactorOf(*this) : nullptr;
  return factor && factor->kind == Factor::Kind::Size ? std::optional(factor->name) : std::nullopt;
}

std::vector<std::string> Extent::sizes() const {
  std::vector<std::string> names;
  for (const Term& term : ExtentAlgebra::termsOf(*this))
    for (const Factor& factor : term.factors)
      for (const std::string& name :
           factor.kind == Factor::Kind::Size ? std::vector{factor.name} : factor.argument.sizes())
        if (std::ranges::count(names, name) == 0)
          names.push_back(name);
  return names;
}

bool Extent::dependsOn(std::string_view size) const {
  return std::ranges::count(sizes(), size) != 0;
}

int64_t Extent::at(const Sizes& values) const {
  struct Integers {
    const Sizes& values;

    static int64_t number(int64_t value) { return value; }
    int64_t size(const std::string& name) const { return values[name]; }
    static int64_t add(int64_t left, int64_t right) { return checkedAdd(left, right); }
    static int64_t multiply(int64_t left, int64_t right) { return checkedMul(left, right); }
    static int64_t floorDiv(int64_t value, int64_t by) { return nnc::floorDiv(value, by); }
    static int64_t negativePart(int64_t value) { return std::min<int64_t>(value, 0); }
  };
  return computeWith(Integers{values});
}

Extent Extent::substitute(const Replacements& replacements, const Sizes& bounds) const {
  return isFixed() ? *this : computeWith(ExtentAlgebra{replacements, bounds});
}

Extent operator+(const Extent& left, const Extent& right) {
  if (!left.isFixed() && !right.isFixed()) {
    std::vector<Term> terms = ExtentAlgebra::allTermsOf(left);
    std::ranges::copy(ExtentAlgebra::allTermsOf(right), std::back_inserter(terms));
    return ExtentAlgebra::sumOf(std::move(terms));
  }
  Extent sum = left.isFixed() ? right : left;
  sum.constant_ = checkedAdd(left.constant_, right.constant_);
  return sum;
}

Extent operator*(const Extent& left, const Extent& right) {
  if (left.isFixed() && right.isFixed())
    return checkedMul(left.constant_, right.constant_);
  std::vector<Term> products;
  for (const Term& a : ExtentAlgebra::allTermsOf(left)) {
    for (const Term& b : ExtentAlgebra::allTermsOf(right)) {
      Term& product = products.emplace_back(Term{checkedMul(a.coefficient, b.coefficient)});
      std::ranges::merge(a.factors, b.factors, std::back_inserter(product.factors),
                         ExtentAlgebra::precedes);
    }
  }
  return ExtentAlgebra::sumOf(std::move(products));
}

bool operator==(const Extent& left, const Extent& right) {
  return ExtentAlgebra::compare(left, right) == 0;
}

Extent floorDiv(const Extent& dividend, int64_t divisor) {
  return ExtentAlgebra::floorDiv(dividend, divisor);
}

Extent ceilDiv(const Extent& dividend, int64_t divisor) {
  return floorDiv(dividend + (divisor - 1), divisor);
}

Extent minOf(const Extent& left, const Extent& right) {
  return left + ExtentAlgebra{{}, {0}}.negativePart(right - left);
}

Extent maxOf(const Extent& left, const Extent& right) {
  return left + right - minOf(left, right);
}

bool isAlwaysAtMost(const Extent& left, const Extent& right) {
  return (right - left).range({0}).low >= 0;
}

std::optional<Extent> exactQuotient(const Extent& dividend, const Extent& divisor) {
  if (divisor == 0)
    return std::nullopt;
  const Term leading = ExtentAlgebra::allTermsOf(divisor).front();
  Extent quotient;
  for (Extent rest = dividend; rest != 0; rest = dividend - quotient * divisor) {
    const Term next = ExtentAlgebra::allTermsOf(rest).front();
    Term part{next.coefficient / leading.coefficient};
    std::ranges::set_difference(next.factors, leading.factors, std::back_inserter(part.factors),
                                ExtentAlgebra::precedes);
    if (next.coefficient % leading.coefficient != 0 ||
        part.factors.size() + leading.factors.size() != next.factors.size())
      return std::nullopt;
    quotient = quotient + ExtentAlgebra::sumOf({part});
  }
  return quotient;
}

std::string toString(const Extent& extent, const Extent::NameText& nameText) {
  const auto textOf = [&](const Factor& factor, bool isAlone) {
    if (factor.kind == Factor::Kind::Size)
      return nameText(factor.name);
    const std::string argument = toString(factor.argument, nameText);
    if (factor.kind == Factor::Kind::NegativePart)
      return fmt::format("min({}, 0)", argument);
    const std::string quotient = fmt::format(
        "{}/{}", factor.argument.asSize() ? argument : "(" + argument + ")", factor.divisor);
    return isAlone ? quotient : "(" + quotient + ")";
  };
  std::string text;
  for (const auto& [coefficient, factors] : ExtentAlgebra::allTermsOf(extent)) {
    if (text.empty())
      text = coefficient < 0 ? "-" : "";
    else
      text += coefficient < 0 ? " - " : " + ";
    const bool hasNumber = factors.empty() || (coefficient != 1 && coefficient != -1);
    std::string product = hasNumber ? std::to_string(coefficient).substr(coefficient < 0) : "";
    for (const Factor& factor : factors)
      product += (product.empty() ? "" : "*") + textOf(factor, !hasNumber && factors.size() == 1);
    text += product;
  }
  return text.empty() ? "0" : text;
}

std::string toString(const Extent& extent) {
  return toString(extent, std::identity());
}

} // namespace nnc
