#include "driver/pictures/filters.h"

#include <algorithm>

namespace nnc {
namespace {

/// The shape that a layer's input had before it was flattened to `size` values.
Dims unflattened(std::span<const Value> layer, int64_t size) {
  for (const Value node : layer)
    for (Value operand : node->operands) {
      while (operand->op == Op::Reshape)
        operand = operand->operands[0];
      if (operand->op != Op::Param && std::ranges::count(layer, operand) == 0 &&
          elementCount(sampleShapeOf(operand->shape)) == size)
        return sampleShapeOf(operand->shape);
    }
  return {size};
}

Filters filtersOf(std::span<const Value> layer, Value reader, size_t operand) {
  const Value weight = reader->operands[operand];
  if (weight->rank() > 2)
    return {weight->name, fixed(weight->shape)};
  const bool areColumns =
      reader->op == Op::Contract && dependsOn({reader->maps[operand][0]}, reader->rank());
  Dims shape = unflattened(layer, weight->shape[areColumns ? 0 : 1].fixed());
  shape.insert(shape.begin(), weight->shape[areColumns ? 1 : 0].fixed());
  return {weight->name, shape, areColumns};
}

} // namespace

std::optional<Filters> findFilters(const Graph& graph, const std::string& label) {
  const auto isOwnParameter = [&](Value node) {
    return node->op == Op::Param && node->name.substr(0, node->name.rfind('.')) == label;
  };
  std::vector<Value> layer = graph.nodes();
  std::erase_if(layer, [&](Value node) {
    return node->origin.label != label && std::ranges::none_of(node->operands, isOwnParameter);
  });
  for (const Value node : layer)
    for (size_t i = 0; i < node->operands.size(); ++i)
      if (node->operands[i]->op == Op::Param && node->operands[i]->rank() > 1)
        return filtersOf(layer, node, i);
  return std::nullopt;
}

TensorView readFilters(const Filters& filters, const Signature& signature, const float* block,
                       std::vector<float>& transposed) {
  const auto info = std::ranges::find(signature.parameters, filters.parameter,
                                      [](const ParameterInfo& p) { return p.tensor.name; });
  const float* stored = block + info->offset;
  if (!filters.areColumns)
    return {filters.shape, stored};
  const int64_t count = filters.shape[0];
  const int64_t size = elementCount(filters.shape) / count;
  transposed.resize(count * size);
  for (int64_t i = 0; i < count * size; ++i)
    transposed[i] = stored[i % size * count + i / size];
  return {filters.shape, transposed.data()};
}

} // namespace nnc
