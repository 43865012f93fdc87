// Gather: views where the indices are known, and else a lookup.

#include "frontend/layers/axes.h"
#include "frontend/layers/indexing.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/sample_offsets.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/lookup.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <algorithm>
#include <array>

namespace nnc::onnx {
namespace {

Shape gatheredAt(const Shape& table, size_t axis, const Shape& indices) {
  return joined(joined(extentsBetween(table, 0, axis), indices), extentsFrom(table, axis + 1));
}

Value gathered(Folder& folder, Value table, Value indices, size_t axis) {
  const Extent extent = table->shape[axis];
  if (!folder.isKnown(indices))
    return lookup(table, countedFromStart(indices, extent), axis);
  Integers known = wholeNumbers(folder.numbersOf(indices));
  const auto [least, most] = std::ranges::minmax(known);
  for (const int64_t index : {least, most})
    if (!requireAtMost(*table->graph, index < 0 ? -index : index + 1, extent))
      fail("the index {} is outside an axis of {} elements", index, toString(extent));
  if (least < 0 && !extent.isFixed())
    return lookup(table, countedFromStart(indices, extent), axis);
  for (int64_t& index : known)
    index += index < 0 ? extent.fixed() : 0;
  return reshape(taken(table, axis, known), gatheredAt(table->shape, axis, indices->shape));
}

void gatherNode(Call& call) {
  const size_t axis = axisIn(call.shape(0).size(), call.integer("axis", 0));
  if (const Shape shape = gatheredAt(call.shape(0), axis, call.shape(1)); isEmpty(shape))
    return call.yield(Tensor(shape, call.type(0)));
  const Value indices = call.input(1, Use::Setting);
  // A table that an input looks up is an embedding.
  const Value table =
      call.input(0, call.folder().readsInputs(indices) ? Use::Weight : Use::Operand);
  // PyTorch writes `as_strided`, and indexing by several tensors, on the flattened batch.
  if (const std::optional<Extent> size = exactQuotient(table->shape[0], kBatch); size && axis == 0)
    if (const Value within = indicesWithinSample(indices, *size, call.folder()))
      return call.yield(
          gathered(call.folder(), regrouped(table, 0, 1, {kBatch, *size}), within, 1));
  call.yield(gathered(call.folder(), table, indices, axis));
}

constexpr std::array kOperators = std::to_array<Operator>({{"Gather", gatherNode, "axis"}});

} // namespace

std::span<const Operator> gatherOperators() {
  return kOperators;
}

} // namespace nnc::onnx
