#pragma once

#include "graph/graph.h"

/// Adding, dropping, moving and numbering axes.
namespace nnc {

/// The extents from `first` up to but excluding `last`.
Shape extentsBetween(const Shape& shape, size_t first, size_t last);
Shape extentsFrom(const Shape& shape, size_t first);
/// `first`, `first + 1`, ..., `last - 1`.
Axes axesBetween(size_t first, size_t last);
/// The shape of that rank with `extent` along `axis`, and 1 elsewhere.
Shape shapeAlong(size_t rank, size_t axis, const Extent& extent);

/// Puts axes of these extents in the place of those from `first` up to but excluding `last`.
Value regrouped(Value x, size_t first, size_t last, const Shape& extents);
/// Inserts `count` axes of extent 1 before `axis`.
Value withNewAxes(Value x, size_t axis, size_t count = 1);
/// Drops axes of extent 1.
Value withoutAxes(Value x, const Axes& axes);
Value swapAxes(Value x, size_t first, size_t second);
/// Crops or pads the end of each axis.
Value resizedTo(Value x, const Shape& shape, double fill = 0);

/// The index along one axis of `x`, in a shape that broadcasts along the others.
Value positionsAlong(Value x, size_t axis, DType dtype = DType::I32);
/// A scalar in the graph and element type of `like`.
Value sizeLike(Value like, const Extent& extent);

} // namespace nnc
