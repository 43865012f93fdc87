#pragma once

#include "codegen/model_plan.h"
#include "driver/pictures/tiles.h"

namespace nnc {

/// Where a layer keeps its filters.
struct Filters {
  std::string parameter;
  /// With an axis for the filters first.
  Dims shape;
  /// Whether the parameter is a matrix with a filter in each column.
  bool areColumns = false;
};

/// The first parameter of several axes that the layer with this label itself reads.
std::optional<Filters> findFilters(const Graph& graph, const std::string& label);

/// The values in a block of parameters, with a filter in each row. `transposed` holds them if the
/// block has them the other way round.
TensorView readFilters(const Filters& filters, const Signature& signature, const float* block,
                       std::vector<float>& transposed);

} // namespace nnc
