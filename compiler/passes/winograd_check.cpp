#include "passes/winograd_check.h"

#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>

namespace nnc {
namespace {

/// How many times smaller an output may be than it would be if its terms had random signs.
/// Photographs seldom take trained networks past this, and outliers and offsets go far past it.
constexpr double kLargestCancellation = 32;

/// Whether the node has one value for each channel of the convolution.
bool isPerChannel(Value node, Value convolution) {
  return node->rank() == 0 || (node->rank() == convolution->rank() &&
                               std::ranges::all_of(allAxes(node->rank()), [&](size_t axis) {
                                 return node->shape[axis] == 1 ||
                                        (node->shape[axis] == convolution->shape[axis] &&
                                         dependsOn(convolution->maps[1], axis));
                               }));
}

} // namespace

Value sumOfSquares(Value x, const IndexMap& map, Shape shape, const Shape& reduction) {
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (!dependsOn(map, axis))
      shape[axis] = 1;
  return contract(x, map, x, map, shape, reduction);
}

Value floorOf(Value ofTile, const Shape& terms, Value ofWeights) {
  constexpr double kScale = 1 / (kLargestCancellation * kLargestCancellation);
  const Extent count = productOf(terms);
  if (count.isFixed())
    return ofTile * (kScale / static_cast<double>(count.fixed())) * ofWeights;
  return ofTile * (kScale / sizeValue(*ofTile->graph, count)) * ofWeights;
}

Value biasAfter(Value convolution, const Consumers& consumers,
                const std::vector<bool>& isInvariant) {
  // A maximum may have been moved before the bias.
  std::vector<Value> users = consumers.usersOf(convolution);
  for (const Value user : consumers.usersOf(convolution))
    if (user->op == Op::Reduce && user->combiner == Op::Max)
      users = joined(users, consumers.usersOf(user));
  for (const Value user : users)
    for (const Value term : user->operands)
      if (user->op == Op::Add && term != convolution && isInvariant[term->id] &&
          isPerChannel(term, convolution))
        return term;
  return {};
}

} // namespace nnc
