#pragma once

#include "graph/affine.h"

#include <map>

namespace nnc {

/// An integer expression over the variables of an IndexSpace.
using Index = Affine;

/// One index for each axis of a tensor.
using Point = std::vector<Index>;

/// The variables of a kernel's index arithmetic, each with the range of its values.
///
/// Quotients, remainders and clamps are variables too, defined by an expression over earlier ones.
/// Every index so stays affine. And since a remainder has its own range, the range of an index
/// never grows past the tensor that it points into, however often axes are split and joined.
class IndexSpace {
public:
  struct Variable {
    enum class Kind {
      Free,      ///< A loop counter or an argument.
      Lane,      ///< The number of a vector's lane; those past `range` do not matter.
      Quotient,  ///< `argument / divisor`, rounded down.
      Remainder, ///< `argument - divisor * quotient`.
      Clamp,     ///< `argument`, moved into `range`.
      Lookup,    ///< What a table of indices holds at the position `argument`.
    };

    Kind kind = Kind::Free;
    Interval range;
    Index argument;
    int64_t divisor = 1;
    Index quotient;
  };

  Index freeVariable(Interval range);
  /// A new free variable for each axis.
  Point anyPoint(const Dims& shape);
  /// The lane number in a vector of which `count` lanes matter.
  Index lane(int64_t count);
  /// A new variable for an index that is read from a table. It varies as `position` does.
  Index lookup(const Index& position, Interval range);
  Index quotient(const Index& dividend, int64_t divisor);
  Index remainder(const Index& dividend, int64_t divisor);
  Index clamp(const Index& value, Interval bounds);
  Index min(const Index& a, const Index& b);
  /// The point at which a row-major walk over `shape` arrives after `position` steps.
  Point unflatten(const Index& position, const Dims& shape);
  /// The same index, with each `n * (x / n) + x % n` in it replaced by `x`.
  Index recombined(Index index) const;

  Interval range(const Index& index) const;
  /// The free and lane variables behind `index`, in order.
  std::vector<size_t> roots(const Index& index) const;
  /// How many lanes of `index` matter; 1 if all lanes have the same value.
  int64_t lanesOf(const Index& index) const;
  /// How far apart neighbouring lanes are, if evenly.
  std::optional<int64_t> laneStride(const Index& index) const;

  const std::vector<Variable>& variables() const { return variables_; }

private:
  struct Division {
    Index quotient;
    Index remainder;
  };

  Division divide(const Index& dividend, int64_t divisor);
  Index add(const Variable& variable);
  /// Adds the variable unless there is an equal one.
  Index define(const Variable& variable);

  std::vector<Variable> variables_;
  /// By variable, so that a chain of divisions is not walked again and again.
  std::vector<std::vector<size_t>> roots_;
  std::map<std::tuple<Variable::Kind, Index, int64_t, int64_t, int64_t>, Index> defined_;
};

} // namespace nnc
