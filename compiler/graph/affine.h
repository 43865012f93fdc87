#pragma once

#include "graph/tensor_type.h"
#include "support/arithmetic.h"

#include <functional>
#include <optional>

namespace nnc {

/// A constant plus integer multiples of numbered variables, such as `2*v2 + v5 - 1`.
class Affine {
public:
  struct Term {
    size_t variable;
    int64_t coefficient;
    auto operator<=>(const Term&) const = default;
  };

  Affine(int64_t constant = 0) : constant_(constant) {} // Implicit, so that `index + 1` reads well.
  static Affine variable(size_t number);

  int64_t constant() const { return constant_; }
  /// In order of variable; no coefficient is zero.
  const std::vector<Term>& terms() const { return terms_; }
  int64_t coefficient(size_t variable) const;
  bool isConstant() const { return terms_.empty(); }
  /// The variable, if the expression is exactly one variable.
  std::optional<size_t> asVariable() const;

  /// Replaces each variable `v` by `values[v]`.
  Affine substitute(const std::vector<Affine>& values) const;
  /// The values taken when each variable `v` runs from 0 to `extents[v] - 1`.
  Interval range(const Dims& extents) const;

  friend Affine operator+(const Affine& left, const Affine& right);
  friend Affine operator-(const Affine& left, const Affine& right) { return left + right * -1; }
  friend Affine operator*(Affine expression, int64_t factor);
  auto operator<=>(const Affine&) const = default;

private:
  std::vector<Term> terms_;
  int64_t constant_ = 0;
};

std::string toString(const Affine& index, const std::function<std::string(size_t)>& nameOfVariable);

/// One index for each axis of the tensor that is read.
using IndexMap = std::vector<Affine>;

/// The variables `first`, `first + 1`, ..., `count` of them.
IndexMap variables(size_t count, size_t first = 0);

/// Applies `substitute` to each index of `map`.
IndexMap substitute(const IndexMap& map, const std::vector<Affine>& values);

bool dependsOn(const IndexMap& map, size_t variable);

} // namespace nnc
