#pragma once

#include "frontend/onnx/order.h"
#include "frontend/onnx/scope.h"

/// The options that would get a model past its faults. Each text is empty if there are none.
namespace nnc::onnx {

/// The --set or --shape that makes a value known, to follow the fault in its line.
std::string adviceOn(const NotKnown& fault, const Graph& graph);

/// Likewise, the --shape that gives numbers to these sizes.
std::string adviceOnSizes(const std::vector<std::string>& sizes, const Graph& graph);

/// A line with the --cut options for all that was imported, of what `outputs` need.
std::string adviceOnCuts(const Scope& scope, const Needs& needs,
                         const std::vector<std::string>& outputs);

/// A line with the --max options for the sizes that are not `bounded`.
std::string adviceOnBounds(const Graph& graph, const std::vector<std::string>& bounded);

} // namespace nnc::onnx
