#pragma once

#include "frontend/onnx/import.h"
#include "frontend/onnx/order.h"

namespace nnc::onnx {

/// The inputs and outputs that a model has under some options.
struct Signature {
  /// Their shapes have the batch, if any, as kBatch.
  std::vector<Port> inputs;
  /// Inputs that have become constants.
  std::vector<Port> constants;
  /// The tensors that are the outputs, and what those are called.
  std::vector<std::string> outputs;
  std::vector<std::string> outputNames;
  Needs needs;
};

/// Throws UserError if an option does not fit the model.
Signature signatureOf(const Body& body, const ImportOptions& options);

} // namespace nnc::onnx
