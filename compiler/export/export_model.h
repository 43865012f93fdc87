#pragma once

#include "frontend/load_model.h"
#include "runtime/safetensors.h"

namespace nnc {

struct ExportOptions {
  /// Absent if the model carries its weights.
  std::optional<std::string> weightsFile;
  /// Goes into the file, together with the metadata of the weights.
  runtime::Metadata metadata;
  /// The ONNX file that the model was loaded from, if it was, and the options of that.
  std::optional<ModelFile> source;
  ModelOptions loadedWith;
};

struct ExportedModel {
  std::string bytes;
  /// What the user may not expect of them.
  std::vector<std::string> notes;
};

/// The model's inference as an ONNX file, for all sizes. It takes a graph as loadModel returns it.
/// A source keeps its own nodes, unless the options cut it or set an input.
///
/// Throws UserError for what ONNX cannot say or hold.
ExportedModel exportToOnnx(const Graph& model, const ExportOptions& options);

} // namespace nnc
