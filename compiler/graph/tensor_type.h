#pragma once

#include "graph/dtype.h"

#include <cstdint>
#include <string>
#include <vector>

namespace nnc {

/// The one symbolic extent: the number of samples, known only at run time.
/// In the shape of a tensor it can only come first.
inline constexpr int64_t kBatch = -1;

/// No tensor may hold more elements than this in one sample.
inline constexpr int64_t kMaxElements = int64_t{1} << 32;
inline constexpr size_t kMaxRank = 16;

using Shape = std::vector<int64_t>;
using Axes = std::vector<size_t>;

inline bool isBatched(const Shape& shape) {
  return !shape.empty() && shape.front() == kBatch;
}

/// `shape` with `batch` in place of kBatch.
Shape withBatch(Shape shape, int64_t batch);

/// The product of the extents, counting kBatch as `batch`. Throws UserError on overflow.
int64_t elementCount(const Shape& shape, int64_t batch = 1);

/// The distance between neighbours along each axis of a dense row-major tensor.
Shape rowMajorStrides(const Shape& shape);

/// 0, 1, ..., rank - 1.
Axes allAxes(size_t rank);

/// `order` with the given axes at its end.
Axes movedLast(Axes order, const Axes& last);

/// As users write it: "[batch, 3, 224, 224]".
std::string toString(const Shape& shape);

} // namespace nnc
