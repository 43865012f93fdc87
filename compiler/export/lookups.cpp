// In ONNX, an index outside its table is an error. Here it reads 0, and is not written to.

#include "export/primitives.h"
#include "export/tensors.h"
#include "frontend/layers/axes.h"
#include "graph/access.h"

#include <algorithm>

namespace nnc::exporting {
namespace {

bool liesInside(Value indices, const Extent& count) {
  while (indices->op == Op::Reshape ||
         (indices->op == Op::Cast && indices->operands[0]->op == Op::CheckIndex &&
          bytesOf(indices->dtype) >= bytesOf(DType::I32)))
    indices = indices->operands[0];
  if (indices->op == Op::Constant)
    return std::ranges::all_of(indices->values->numbers(), [&](Number index) {
      return index >= 0 && index < static_cast<Number>(count.range({0}).low);
    });
  if (indices->op != Op::CheckIndex)
    return false;
  const Value end = indices->operands[1];
  return count.isFixed() ? end->splat() == count.fixed()
                         : end->op == Op::Size && end->extent == count;
}

/// A table and indices that all lie inside it. Any others are sent to a spare entry at its end.
struct SafeIndexing {
  SafeIndexing(const Node& node, Tensor unsafeTable, Tensor unsafeIndices)
      : table(unsafeTable), indices(cast(unsafeIndices, DType::I64)) {
    const Extent count = table->shape[node.axis];
    if (liesInside(node.operands[1], count))
      return;
    std::vector<Padding> padding(table->rank());
    padding[node.axis].after = 1;
    table = pad(table, padding, 0);
    indices = where(isIndex(indices, count), indices, table->network->scalar(count));
  }

  Tensor table;
  Tensor indices;
};

Shape withExtent(Shape shape, size_t axis, const Extent& extent) {
  shape[axis] = extent;
  return shape;
}

} // namespace

Tensor translateGather(const Node& node, Tensor table, Tensor indices) {
  const SafeIndexing safe(node, table, indices);
  const Shape& own = safe.table->shape;
  const Shape& picks = indices->shape;
  // Gather will do if the indices vary only along the axis, and where the table broadcasts just
  // before it. That is an embedding.
  size_t first = node.axis;
  while (first > 0 && own[first - 1] == 1)
    --first;
  const Shape varying = extentsBetween(picks, first, node.axis + 1);
  if (productOf(varying) == productOf(picks)) {
    const Shape compact = joined(extentsBetween(own, 0, first), extentsFrom(own, node.axis));
    return take(reshape(safe.table, compact), first, reshape(safe.indices, varying));
  }
  return exporting::node("GatherElements",
                         {expand(safe.table, withExtent(node.shape, node.axis, own[node.axis])),
                          expand(safe.indices, node.shape)},
                         node.shape, {{"axis", static_cast<int64_t>(node.axis)}});
}

Tensor translateScatter(const Node& node, Tensor updates, Tensor indices) {
  updates = cast(updates, workingType(node.dtype, node.combiner));
  // Along other axes the result may be what broadcasts. It is summed up over those afterwards.
  const Shape spread = withExtent(updates->shape, node.axis, node.shape[node.axis]);
  const Tensor start = scalarLike(updates, convertedTo(node.dtype, node.outsideValue()));
  const SafeIndexing safe(node, expand(start, spread), indices);
  const Tensor combined = exporting::node(
      "ScatterElements", {safe.table, expand(safe.indices, updates->shape), updates},
      safe.table->shape,
      {{"axis", static_cast<int64_t>(node.axis)},
       {"reduction", std::string(infoOf(node.combiner).name)}});
  Axes shared = allAxes(node.rank());
  std::erase_if(shared, [&](size_t axis) { return spread[axis] == node.shape[axis]; });
  const Tensor cropped = slice(combined, node.axis, 0, node.shape[node.axis]);
  return cast(reduceAxes(reductionBy(node.combiner), cropped, shared), node.dtype);
}

} // namespace nnc::exporting
