#include "frontend/onnx/provenance.h"

#include "frontend/onnx/newer_fields.h"

#include <llvm/ADT/StringExtras.h>
#include <onnx/onnx_pb.h>

namespace nnc::onnx {
namespace {

// The numbers of the fields `metadata_props`.
constexpr int kGraphMetadata = 16;
constexpr int kValueMetadata = 4;

/// Has a line such as `p_fc_bias: PARAMETER target='fc.bias'` for each parameter and buffer.
constexpr std::string_view kSignatureKey = "pkg.torch.export.ExportedProgram.graph_signature";
/// Lists all that a constant was computed from, such as `['fc.weight', 'val_3']`.
constexpr std::string_view kSourcesKey = "pkg.onnxscript.optimizer.folded_from";

/// Empty if there is no such entry.
std::string metadataOf(const google::protobuf::MessageLite& message, int field,
                       std::string_view key) {
  for (const std::string& bytes : fieldNumbered(message, field))
    if (::onnx::StringStringEntryProto entry; entry.ParseFromString(bytes) && entry.key() == key)
      return entry.value();
  return {};
}

std::string firstQuoted(llvm::StringRef text) {
  return text.split('\'').second.split('\'').first.str();
}

} // namespace

std::map<std::string, bool> readProvenance(const ::onnx::GraphProto& graph) {
  std::map<std::string, bool> wasLearned;
  const std::string signature = metadataOf(graph, kGraphMetadata, kSignatureKey);
  for (const llvm::StringRef line : llvm::split(signature, '\n'))
    if (line.contains(" target='"))
      wasLearned[firstQuoted(line)] |= line.contains(": PARAMETER ");
  if (wasLearned.empty())
    return {};

  for (const ::onnx::ValueInfoProto& value : graph.value_info()) {
    const std::string sources = metadataOf(value, kValueMetadata, kSourcesKey);
    if (sources.empty())
      continue;
    bool& learned = wasLearned[value.name()];
    for (const llvm::StringRef source : llvm::split(sources, ','))
      if (const auto known = wasLearned.find(firstQuoted(source)); known != wasLearned.end())
        learned |= known->second;
  }
  return wasLearned;
}

} // namespace nnc::onnx
