#pragma once

#include "graph/affine.h"

#include <map>
#include <span>

namespace nnc {

/// An integer expression over the variables of an IndexSpace.
using Index = Affine;

/// One index for each axis of a tensor.
using Point = std::vector<Index>;

/// The variables of a kernel's index arithmetic, each with the range of its values.
///
/// Quotients, remainders, clamps and products with sizes are variables too, defined by an
/// expression over earlier ones. Every index so stays affine. And since a remainder has its own
/// range, the range of an index never grows past the tensor that it points into, however often axes
/// are split and joined.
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
      Size,      ///< What the call's array of sizes holds at `slot`.
      Product,   ///< `argument * factor`.
      Ratio,     ///< `argument / factor`, rounded down. Neither is negative.
    };

    Kind kind = Kind::Free;
    Interval range;
    Index argument;
    int64_t divisor = 1;
    Index quotient;
    /// The same in all lanes.
    Index factor;
    size_t slot = 0;
  };

  /// The array of sizes starts with the samples of one run and those of the whole call, of which a
  /// run may be a chunk. The graph's other sizes follow.
  enum SizeSlot { kSamples, kSamplesOfCall, kOtherSizes };

  /// Adds a variable for each size, unless they are there. Those of a kernel should come first,
  /// because variables are taken to be in the order of their loops.
  void addSizes(const Sizes& bounds);
  const Sizes& bounds() const { return bounds_; }
  /// In a run, or else in its whole call.
  Index valueOf(const Extent& extent, SizeSlot batch = kSamples);
  /// The same for the extent of an axis, which is known to be at least 1.
  Index lengthOf(const Extent& extent);

  Index freeVariable(Interval range);
  /// A new free variable for each axis.
  Point anyPoint(const Dims& shape);
  /// The lane number in a vector of which `count` lanes matter.
  Index lane(int64_t count);
  /// A new variable for an index that is read from a table. It varies as `position` does.
  Index lookup(const Index& position, Interval range);
  Index quotient(const Index& dividend, int64_t divisor);
  Index remainder(const Index& dividend, int64_t divisor);
  Index product(const Index& value, const Index& factor);
  /// For a dividend that is not negative.
  Index ratio(const Index& dividend, const Index& divisor);
  Index clamp(const Index& value, Interval bounds);
  Index min(const Index& a, const Index& b);
  /// The point at which a row-major walk over `shape` arrives after `position` steps.
  Point unflatten(const Index& position, const Dims& shape);
  /// Likewise over extents that may vary. Past their end it stays within their ranges.
  Point unflatten(const Index& position, std::span<const Index> extents);
  /// The other way round.
  Index flatten(const Point& point, std::span<const Index> extents);
  /// The same index, with each `n * (x / n) + x % n` in it replaced by `x`.
  Index recombined(Index index) const;

  Interval range(const Index& index) const;
  /// The free, lane and size variables behind `index`, in order.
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

  Sizes bounds_;
  /// By slot.
  std::vector<Index> sizes_;
  std::vector<Variable> variables_;
  /// By variable, so that a chain of divisions is not walked again and again.
  std::vector<std::vector<size_t>> roots_;
  std::map<std::tuple<Variable::Kind, Index, Index, int64_t, int64_t, int64_t>, Index> defined_;
};

} // namespace nnc
