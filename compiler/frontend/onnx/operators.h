#pragma once

#include "frontend/onnx/call.h"

#include <span>

namespace nnc::onnx {

/// A later opset may give any operator another meaning.
inline constexpr int64_t kNewestOpset = 29;

/// One row of the operator table.
struct Operator {
  std::string_view type;
  void (*translate)(Call& call);
  /// All that it honours, separated by spaces. "mode=a|b" admits only those values.
  std::string_view attributes = {};
  /// How many of its outputs it can define.
  size_t outputs = 1;
};

std::span<const Operator> constantOperators();
std::span<const Operator> elementwiseOperators();
std::span<const Operator> layerOperators();
std::span<const Operator> movementOperators();
std::span<const Operator> resizeOperators();

/// Null if there is no such row.
const Operator* operatorFor(const ModelNode& node);

/// What `node` has that `row` does not honour, each as "name" or "name=value".
std::vector<std::string> unsupportedAttributes(const Operator& row, const ModelNode& node);

} // namespace nnc::onnx
