#pragma once

#include <string>
#include <string_view>

namespace nnc::onnx {

/// The entry of an ONNX file's `metadata_props` with that key, or else nothing. It does not read
/// the graph.
std::string metadataEntry(std::string_view bytes, std::string_view key);

} // namespace nnc::onnx
