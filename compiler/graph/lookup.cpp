#include "graph/lookup.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "support/error.h"

namespace nnc {
namespace {

/// An I32 scalar: whether any index of the check lies outside.
Value faultOf(Value check) {
  const Value index = check->operands[0];
  const Value isOutside =
      elementwise(Op::Or, {less(index, 0), 1 - less(index, check->operands[1])});
  return reshape(reduceAxes(Op::Max, cast(isOutside, DType::I32), allAxes(check->rank())), {});
}

} // namespace

Value checkedIndices(Value indices, const Extent& count) {
  if (!isInteger(indices->dtype))
    fail("indices must be integers, not {}", nameOf(indices->dtype));
  // The type must hold the count, and no index may come to lie inside by losing its high bits.
  const DType wide = infoOf(indices->dtype).digits < 32 ? DType::I32 : DType::I64;
  const Value end = sizeValue(*indices->graph, count, wide);
  return cast(elementwise(Op::CheckIndex, {cast(indices, wide), end}), DType::I32);
}

Value lookup(Value table, Value indices, size_t axis) {
  if (axis >= table->rank())
    fail("{} has no axis {}", toString(table->shape), axis);
  const Shape before(table->shape.begin(), table->shape.begin() + static_cast<ptrdiff_t>(axis));
  const Shape after(table->shape.begin() + static_cast<ptrdiff_t>(axis) + 1, table->shape.end());
  const auto ones = [](const Shape& like) { return Shape(like.size(), 1); };

  // Gather picks along the last axis of the indices, and broadcasts the table along the others.
  const Shape own = indices->rank() == 0 ? Shape{1} : indices->shape;
  Shape rows = ones(own);
  rows.back() = table->shape[axis];
  const Value picks = reshape(checkedIndices(indices, table->shape[axis]),
                              joined(joined(ones(before), own), ones(after)));
  const Value picked =
      gather(reshape(table, joined(joined(before, rows), after)), picks, axis + own.size() - 1);
  return reshape(picked, joined(joined(before, indices->shape), after));
}

Graph withFault(const Graph& graph) {
  Graph checked = pruned(graph);
  Value fault;
  for (const Value check : checked.nodesOf(Op::CheckIndex)) {
    checked.origin = {.kind = "index check", .line = check->origin.line};
    fault = fault ? maximum(fault, faultOf(check)) : faultOf(check);
  }
  if (fault)
    checked.results.push_back({Result::Role::Fault, "fault:index", fault});
  return rewrite(checked, [](Rewriter& rewriter, Value old) {
    return old->op == Op::CheckIndex ? broadcastTo(rewriter[old->operands[0]], old->shape)
                                     : Value();
  });
}

} // namespace nnc
