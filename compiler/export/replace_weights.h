#pragma once

#include "frontend/load_model.h"
#include "runtime/safetensors.h"

namespace nnc::exporting {

struct Replacement {
  std::string bytes;
  /// Whether the file holds any of the new weights in 16 bits, and so not exactly.
  bool isRounded = false;
};

/// An ONNX file as it is, but with the parameters of `model`, which was loaded from it with these
/// options, and with any external data inside. Absent if the file has no place for some of them,
/// as when two layers shared their running statistics before training parted them.
std::optional<Replacement> replaceWeights(const ModelFile& source, const ModelOptions& options,
                                          const Graph& model, const runtime::Metadata& metadata);

} // namespace nnc::exporting
