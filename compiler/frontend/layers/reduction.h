#pragma once

#include "graph/graph.h"

/// Reductions of whole axes, which stay in the result with extent 1, and running ones.
namespace nnc {

Value sumAxes(Value x, const Axes& axes);
/// The sum of absolute values.
Value l1Norm(Value x, const Axes& axes);
Value l2Norm(Value x, const Axes& axes);
/// Overflows only if the result does.
Value logSumExp(Value x, const Axes& axes);

enum class Tie { First, Last };

/// The position of the maximum or minimum, as I32. As in NumPy, a NaN beats every number.
Value argExtremum(Op combiner, Value x, size_t axis, Tie winner = Tie::First);

/// The positions of the `count` largest or smallest elements along `axis`, in order, as I32. Equal
/// ones keep their order, and a NaN is above every number. Each takes one pass over the axis.
Value topPositions(Op combiner, Value x, size_t axis, const Extent& count);

/// Which elements each result of `cumulative` combines.
struct Prefix {
  /// Without the element at the result's own position.
  bool exclusive = false;
  /// From the end of the axis.
  bool reverse = false;
};

/// Running sums or products along `axis`. No result is touched by elements outside its prefix.
Value cumulative(Op combiner, Value x, size_t axis, Prefix prefix = {});

} // namespace nnc
