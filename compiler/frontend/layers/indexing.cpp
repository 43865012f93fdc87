#include "frontend/layers/indexing.h"

#include "frontend/layers/axes.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/lookup.h"
#include "graph/sizes.h"
#include "support/error.h"

namespace nnc {
namespace {

Value validIndices(Value indices, const Extent& count) {
  return checkedIndices(countedFromStart(indices, count), count);
}

/// The shape of `indices`, but with the extent of `x` along `axis`. It must fit in that of `x`.
Shape indexedPart(Value x, Value indices, size_t axis) {
  bool fits = indices->rank() == x->rank();
  for (size_t other = 0; fits && other < x->rank(); ++other)
    fits = other == axis || requireAtMost(*x->graph, indices->shape[other], x->shape[other]);
  if (!fits)
    fail("indices of shape {} cannot pick along axis {} of {}", toString(indices->shape), axis,
         toString(x->shape));
  Shape part = indices->shape;
  part[axis] = x->shape[axis];
  return part;
}

/// Points, as indices into one axis that merges those that they have coordinates for.
struct FlatPoints {
  FlatPoints(Value x, Value points, size_t first) {
    if (points->rank() <= first || !points->shape.back().isFixed() ||
        points->shape.back().fixed() + static_cast<int64_t>(first) > std::ssize(x->shape))
      fail("indices of shape {} do not hold points of {}", toString(points->shape),
           toString(x->shape));
    const size_t last = points->rank() - 1;
    const size_t end = first + static_cast<size_t>(points->shape.back().fixed());
    for (size_t axis = first; axis < end; ++axis) {
      const Value coordinate =
          validIndices(slice(points, last, static_cast<int64_t>(axis - first), 1), x->shape[axis]);
      indices = indices ? indices * sizeLike(indices, x->shape[axis]) + coordinate : coordinate;
    }
    table = regrouped(x, first, end, {productOf(extentsBetween(x->shape, first, end))});
    picked = joined(extentsBetween(points->shape, 0, last), extentsFrom(x->shape, end));
  }

  Value table;
  /// In the shape of the points, with a last axis of 1.
  Value indices;
  /// The shape of all that the points pick.
  Shape picked;
};

/// `indices` are checked already, and broadcast to `updates`.
Value scatterInto(Value x, Value indices, Value updates, size_t axis, std::optional<Op> combiner) {
  if (combiner)
    return elementwise(*combiner, {x, scatter(*combiner, updates, indices, axis, x->shape)});
  Shape shape = indices->shape;
  shape[axis] = x->shape[axis];
  const Value writers = broadcastTo(positionsAlong(indices, axis), indices->shape);
  const Value lastWriter = scatter(Op::Max, writers, indices, axis, shape);
  return select(less(lastWriter, 0), x, gather(updates, lastWriter, axis));
}

} // namespace

Value countedFromStart(Value indices, const Extent& count) {
  if (!isInteger(indices->dtype))
    fail("indices must be integers, but are {}", nameOf(indices->dtype));
  return select(less(indices, 0), indices + sizeLike(indices, count), indices);
}

Value gatherElements(Value x, Value indices, size_t axis) {
  const Value part = resizedTo(x, indexedPart(x, indices, axis));
  return gather(part, validIndices(indices, x->shape[axis]), axis);
}

Value gatherPoints(Value x, Value points, size_t shared) {
  const FlatPoints flat(x, points, shared);
  const size_t last = points->rank() - 1;
  const Value table = conformed(flat.table, joined(extentsBetween(points->shape, 0, shared),
                                                   extentsFrom(flat.table->shape, shared)));
  const Value indices = withNewAxes(flat.indices, last, table->rank() - shared - 1);
  return reshape(gather(withNewAxes(table, shared, last - shared), indices, last), flat.picked);
}

Value scatterElements(Value x, Value indices, Value updates, size_t axis,
                      std::optional<Op> combiner) {
  indexedPart(x, indices, axis);
  Shape padded = x->shape;
  padded[axis] = indices->shape[axis];
  const Value targets = resizedTo(validIndices(indices, x->shape[axis]), padded, -1);
  return scatterInto(x, targets, resizedTo(conformed(updates, indices->shape), padded), axis,
                     combiner);
}

Value scatterPoints(Value x, Value points, Value updates, std::optional<Op> combiner) {
  const FlatPoints flat(x, points, 0);
  const Extent count = productOf(flat.indices->shape);
  const Value rows = regrouped(conformed(updates, flat.picked), 0, points->rank() - 1, {count});
  const Value targets = reshape(flat.indices, shapeAlong(rows->rank(), 0, count));
  return reshape(scatterInto(flat.table, targets, rows, 0, combiner), x->shape);
}

Value oneHot(Value indices, size_t axis, const Extent& depth) {
  const Shape shape = shapeAlong(indices->rank() + 1, axis, depth);
  const Value positions = iota(*indices->graph, shape, axis, indices->dtype);
  return cast(equal(withNewAxes(indices, axis), positions), DType::I32);
}

Value diagonalNumbers(Value x) {
  if (x->rank() < 2)
    fail("expected a matrix, or a stack of them, but the input is {}", toString(x->shape));
  return positionsAlong(x, x->rank() - 1) - positionsAlong(x, x->rank() - 2);
}

} // namespace nnc
