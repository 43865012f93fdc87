#pragma once

#include "frontend/onnx/model.h"

namespace nnc::onnx {

/// The names that a node reads: its inputs, and what its branches take from around them.
std::vector<std::string> namesReadBy(const ModelNode& node);

/// What it takes to compute some tensors of a body.
struct Needs {
  /// In the file's order as far as possible, but each after those that it reads.
  std::vector<const ModelNode*> nodes;
  /// The tensors asked for, and all that those nodes read.
  std::set<std::string> names;
};

Needs needsOf(const Body& body, const std::vector<std::string>& wanted);

} // namespace nnc::onnx
