#pragma once

#include <map>
#include <string>

namespace onnx {
class GraphProto;
} // namespace onnx

namespace nnc::onnx {

/// By name: whether a tensor is a parameter of the exported model, or was computed from one. Only
/// PyTorch's default exporter records this, and not for every tensor.
///
/// It copies `graph`, so clear its nodes and initializers first.
std::map<std::string, bool> readProvenance(const ::onnx::GraphProto& graph);

} // namespace nnc::onnx
