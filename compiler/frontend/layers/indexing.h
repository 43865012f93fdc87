#pragma once

#include "graph/graph.h"

#include <optional>

/// Reading and writing at indices that may be known only at run time. A negative index counts from
/// the end, and one that is still outside its axis makes the call fail (see graph/lookup.h).
namespace nnc {

/// The indices, with `count` added to the negative ones. They are not checked.
Value countedFromStart(Value indices, const Extent& count);

/// As PyTorch's `gather`: the result has the shape of `indices`.
Value gatherElements(Value x, Value indices, size_t axis);

/// The last axis of `points` holds coordinates in `x`, after the `shared` axes that both start
/// with. Each picks the rest of `x` there.
Value gatherPoints(Value x, Value points, size_t shared = 0);

/// `x` with the elements that `gatherElements` would read replaced by `updates`, or combined with
/// them. Of several updates that replace one element, the last wins.
Value scatterElements(Value x, Value indices, Value updates, size_t axis,
                      std::optional<Op> combiner = {});

/// Likewise, for what `gatherPoints` would read.
Value scatterPoints(Value x, Value points, Value updates, std::optional<Op> combiner = {});

/// An I32 with a new `axis` of `depth`: 1 at each index, else 0. Indices are neither wrapped nor
/// checked.
Value oneHot(Value indices, size_t axis, const Extent& depth);

/// For each element of the last two axes of `x`, as I32: its column less its row.
Value diagonalNumbers(Value x);

} // namespace nnc
