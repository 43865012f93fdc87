#include "frontend/layers/linear.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/sizes.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

/// The axes before the matrix or vector.
Shape stackOf(Value x) {
  return {x->shape.begin(), x->shape.end() - std::min<int64_t>(std::ssize(x->shape), 2)};
}

/// Reads the stack of `x`, which is broadcast to `shape`.
IndexMap stackIndices(Value x, const Shape& shape) {
  const Shape stack = stackOf(x);
  const size_t skipped = shape.size() - stack.size();
  IndexMap map = variables(stack.size(), skipped);
  for (size_t axis = 0; axis < stack.size(); ++axis) {
    if (stack[axis] == 1)
      map[axis] = 0;
    else
      requireEqual(*x->graph, stack[axis], shape[skipped + axis]);
  }
  return map;
}

} // namespace

Value linear(Value x, Value weight, Value bias) {
  if (x->rank() == 0 || weight->rank() != 2 ||
      !requireEqual(*x->graph, weight->shape[1], x->shape.back()))
    fail("weights of shape {} do not fit the input {}", toString(weight->shape),
         toString(x->shape));
  Shape shape = x->shape;
  shape.back() = weight->shape[0];
  const Affine out = Affine::variable(x->rank() - 1);
  const Affine in = Affine::variable(x->rank());
  const Value y = contract(x, joined(variables(x->rank() - 1), {in}), weight, {out, in}, shape,
                           {weight->shape[1]});
  return bias ? y + bias : y;
}

Value matmul(Value a, Value b) {
  const bool hasRows = a->rank() > 1;
  const bool hasColumns = b->rank() > 1;
  if (a->rank() == 0 || b->rank() == 0 ||
      !requireEqual(*a->graph, a->shape.back(), b->shape[stackOf(b).size()]))
    fail("cannot multiply {} by {}: the inner sizes differ", toString(a->shape),
         toString(b->shape));

  Shape shape = broadcastShapes(stackOf(a), stackOf(b));
  IndexMap mapA = stackIndices(a, shape);
  IndexMap mapB = stackIndices(b, shape);
  if (hasRows) {
    mapA.push_back(Affine::variable(shape.size()));
    shape.push_back(a->shape[a->rank() - 2]);
  }
  const Affine inner = Affine::variable(shape.size() + (hasColumns ? 1 : 0));
  mapA.push_back(inner);
  mapB.push_back(inner);
  if (hasColumns) {
    mapB.push_back(Affine::variable(shape.size()));
    shape.push_back(b->shape.back());
  }
  return contract(a, mapA, b, mapB, shape, {a->shape.back()});
}

} // namespace nnc
