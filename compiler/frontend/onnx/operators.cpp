#include "frontend/onnx/operators.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace nnc::onnx {
namespace {

/// Absent if `row` does not know the attribute, and empty if it takes any value.
std::optional<llvm::StringRef> admittedValues(const Operator& row, std::string_view name) {
  for (const llvm::StringRef entry : llvm::split(row.attributes, ' '))
    if (const auto [key, values] = entry.split('='); key == llvm::StringRef(name))
      return values;
  return std::nullopt;
}

} // namespace

const Operator* operatorFor(const ModelNode& node) {
  for (const auto family :
       {attentionOperators(), constantOperators(), elementwiseOperators(), gatherOperators(),
        indexingOperators(), layerOperators(), logicOperators(), lossOperators(),
        machineLearningOperators(), mathOperators(), movementOperators(), normalizationOperators(),
        quantizedOperators(), recurrentOperators(), reductionOperators(), resizeOperators(),
        signalOperators()})
    if (const auto row = std::ranges::find(family, node.type, &Operator::type); row != family.end())
      return &*row;
  return nullptr;
}

std::vector<std::string> unsupportedAttributes(const Operator& row, const ModelNode& node) {
  std::vector<std::string> unsupported;
  for (const auto& [name, attribute] : node.attributes) {
    const std::optional<llvm::StringRef> admitted = admittedValues(row, name);
    const std::string value =
        fmt::format("{}{}", attribute.text, fmt::join(attribute.numbers, ","));
    if (!admitted)
      unsupported.push_back(name);
    else if (!admitted->empty() && !llvm::is_contained(llvm::split(*admitted, '|'), value))
      unsupported.push_back(fmt::format("{}={}", name, value));
  }
  return unsupported;
}

} // namespace nnc::onnx
