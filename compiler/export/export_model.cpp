#include "export/export_model.h"

#include "compile/trained_model.h"
#include "export/encode.h"
#include "export/protos.h"
#include "export/replace_weights.h"
#include "export/translate.h"
#include "passes/specialize.h"

namespace nnc {
namespace {

uint64_t bytesOfWeights(const Graph& graph) {
  uint64_t bytes = 0;
  for (const Value parameter : graph.nodesOf(Op::Param))
    bytes += elementCount(fixed(parameter->shape)) * bytesOf(parameter->dtype);
  return bytes;
}

} // namespace

ExportedModel exportToOnnx(const Graph& model, const ExportOptions& options) {
  const ModelOptions& loadedWith = options.loadedWith;
  const bool keepsSource =
      options.source && loadedWith.cuts.empty() && loadedWith.constants.empty();
  if (!keepsSource) // Before the weights are read in vain.
    exporting::checkFileSize(bytesOfWeights(forInference(model)));
  auto [graph, metadata] = trainedModel(model, options.weightsFile);
  for (const auto& [key, value] : options.metadata)
    metadata[key] = value;

  ExportedModel exported;
  if (keepsSource) {
    if (auto replaced = exporting::replaceWeights(*options.source, loadedWith, graph, metadata)) {
      exported.bytes = std::move(replaced->bytes);
      if (replaced->isRounded)
        exported.notes.emplace_back("the model stores weights in 16 bits, so they were rounded");
      return exported;
    }
    exported.notes.emplace_back("the model shares tensors that now differ, so its nodes were "
                                "written anew");
  }
  exported.bytes = exporting::encode(*exporting::translate(graph), metadata);
  return exported;
}

} // namespace nnc
