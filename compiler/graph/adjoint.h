#pragma once

#include "graph/graph.h"

/// Gradients of the ops that read through index maps. Reading through a map turns into adding up
/// through it, which these express with the same ops, so that no scatter is ever needed.
///
/// They throw UserError for a map that uses one variable in two axes, such as a diagonal.
namespace nnc {

Value viewGradient(Value node, Value seed, size_t operand);
/// For a maximum or minimum, the first of equal winners takes the whole gradient, unless the node
/// shares ties.
Value reduceGradient(Value node, Value seed, size_t operand);
/// For a maximum or minimum, equal winners share it.
Value scatterGradient(Value node, Value seed, size_t operand);
Value contractGradient(Value node, Value seed, size_t operand);

/// The gradient of `contract(a, mapA, b, mapB, seed->shape, reduction)` with respect to an `a` of
/// shape `shapeA`. A transposed convolution is this, with its input as the seed.
Value transposedContract(const Shape& shapeA, const IndexMap& mapA, Value b, const IndexMap& mapB,
                         const Shape& reduction, Value seed);

} // namespace nnc
