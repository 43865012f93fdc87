#pragma once

#include "graph/dtype.h"
#include "graph/extent.h"

#include <cstdint>
#include <string>
#include <vector>

namespace nnc {

/// No tensor may hold more elements than this in one sample.
inline constexpr int64_t kMaxElements = int64_t{1} << 32;
inline constexpr size_t kMaxRank = 16;

using Shape = std::vector<Extent>;
/// A number for each axis: a shape at given sizes, or strides.
using Dims = std::vector<int64_t>;
using Axes = std::vector<size_t>;

/// Whether the first axis is the batch.
inline bool isBatched(const Shape& shape) {
  return !shape.empty() && shape.front() == kBatch;
}

bool isFixed(const Shape& shape);
/// Throws UserError if an extent varies.
Dims fixed(const Shape& shape);
/// In a call with those sizes.
Dims dimsAt(const Shape& shape, const Sizes& values);
/// The largest that each extent can be.
Dims dimsAtBounds(const Shape& shape, const Sizes& bounds);

inline Shape toShape(const Dims& dims) {
  return {dims.begin(), dims.end()};
}

// Both throw UserError on overflow.
Extent productOf(const Shape& shape);
int64_t elementCount(const Dims& dims);

// The distance between neighbours along each axis of a dense row-major tensor.
Shape rowMajorStrides(const Shape& shape);
Dims rowMajorStrides(const Dims& dims);

/// 0, 1, ..., rank - 1.
Axes allAxes(size_t rank);

/// `order` with the given axes at its end.
Axes movedLast(Axes order, const Axes& last);

// As users write them: "[batch, 3, 224, 224]".
std::string toString(const Shape& shape);
std::string toString(const Dims& dims);

} // namespace nnc
