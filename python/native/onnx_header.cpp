#include "onnx_header.h"

#include "support/error.h"

#include <llvm/ADT/StringRef.h>
#include <onnx/onnx_pb.h>

#include <climits>
#include <set>

namespace nnc::python {
namespace {

OnnxHeader::Port describe(const ::onnx::ValueInfoProto& value) {
  const auto& tensor = value.type().tensor_type();
  OnnxHeader::Shape shape;
  for (const auto& axis : tensor.shape().dim()) {
    shape.emplace_back();
    if (axis.has_dim_value() && axis.dim_value() >= 0)
      shape.back() = axis.dim_value();
    else if (axis.has_dim_param())
      shape.back() = axis.dim_param();
  }
  const std::string type = ::onnx::TensorProto::DataType_Name(tensor.elem_type());
  return {value.name(), fmt::format("tensor({})", llvm::StringRef(type).lower()), shape};
}

} // namespace

OnnxHeader::OnnxHeader(std::string_view bytes) {
  ::onnx::ModelProto model;
  if (bytes.size() > INT_MAX || !model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    fail("the model is not an ONNX file");
  const ::onnx::GraphProto& graph = model.graph();
  std::set<std::string_view> stored;
  for (const auto& tensor : graph.initializer())
    stored.insert(tensor.name());
  for (const auto& input : graph.input())
    if (!stored.contains(input.name()))
      inputs.push_back(describe(input));
  for (const auto& output : graph.output())
    outputs.push_back(describe(output));
  producerName = model.producer_name();
  graphName = graph.name();
  graphDescription = graph.doc_string();
  domain = model.domain();
  description = model.doc_string();
  version = model.model_version();
  for (const auto& entry : model.metadata_props())
    metadata[entry.key()] = entry.value();
}

} // namespace nnc::python
