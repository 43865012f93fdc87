#include "frontend/onnx/model.h"

#include "frontend/net/source.h"
#include "frontend/onnx/provenance.h"
#include "frontend/onnx/stored_tensors.h"
#include "graph/growth_guard.h"
#include "graph/type_rules.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>
#include <fstream>

namespace nnc::onnx {
namespace {

using ::onnx::TensorProto;

/// Protobuf's own limit. Larger models keep their weights in other files.
constexpr size_t kMaxFileMebibytes = 2048;
/// Each operation that a node becomes has a copy of the node's name.
constexpr size_t kMaxNodeNameBytes = 4096;

bool isStandardDomain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

Attribute decode(::onnx::AttributeProto& proto, const TensorReader& reader) {
  Attribute attribute{.numbers = {proto.floats().begin(), proto.floats().end()}, .text = proto.s()};
  attribute.numbers.insert(attribute.numbers.end(), proto.ints().begin(), proto.ints().end());
  if (proto.has_f() || proto.type() == ::onnx::AttributeProto::FLOAT)
    attribute.numbers = {proto.f()};
  if (proto.has_i() || proto.type() == ::onnx::AttributeProto::INT)
    attribute.numbers = {static_cast<double>(proto.i())};
  if (proto.has_t())
    attribute.tensor = reader.take(*proto.mutable_t());
  return attribute;
}

ModelNode decode(::onnx::NodeProto& proto, const TensorReader& reader) {
  if (proto.name().size() > kMaxNodeNameBytes)
    fail("a node's name is longer than the limit of {} bytes", kMaxNodeNameBytes);
  ModelNode node{.name = proto.name(),
                 .type = (isStandardDomain(proto.domain()) ? "" : proto.domain() + ".") +
                         proto.op_type(),
                 .inputs = {proto.input().begin(), proto.input().end()},
                 .outputs = {proto.output().begin(), proto.output().end()}};
  while (!node.inputs.empty() && node.inputs.back().empty())
    node.inputs.pop_back();
  for (auto& attribute : *proto.mutable_attribute())
    node.attributes[attribute.name()] = decode(attribute, reader);
  return node;
}

Port decode(const ::onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  Port port{.name = proto.name(), .type = typeNumbered(tensor.elem_type())};
  if (tensor.has_shape()) {
    checkRank(tensor.shape().dim_size());
    port.shape.emplace();
    // Some exporters write -1 for a symbolic axis.
    for (const auto& axis : tensor.shape().dim())
      port.shape->push_back(axis.has_dim_value() && axis.dim_value() >= 0 ? axis.dim_value()
                                                                          : kBatch);
  }
  return port;
}

::onnx::ModelProto parse(const std::string& path) {
  sizeOfFile(path, kMaxFileMebibytes);
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    fail("cannot read {}: {}", path, std::strerror(errno));
  constexpr int kIrVersionTag = 0x08;
  const bool startsLikeModel = stream.peek() == kIrVersionTag;
  ::onnx::ModelProto proto;
  if (proto.ParseFromIstream(&stream) && proto.has_graph())
    return proto;
  if (startsLikeModel)
    fail("{} is damaged or cut off, perhaps by an unfinished download", path);
  fail("{} is not an ONNX model", path);
}

TensorReader readerFor(const ::onnx::GraphProto& graph, const std::string& path) {
  if (graph.sparse_initializer_size() != 0)
    fail("{} has sparse initializers, which are not supported", path);
  TensorReader reader(path);
  for (const TensorProto& tensor : graph.initializer())
    reader.announce(tensor);
  for (const auto& node : graph.node())
    for (const auto& attribute : node.attribute())
      if (attribute.has_t())
        reader.announce(attribute.t());
  return reader;
}

} // namespace

std::optional<DType> typeNumbered(int64_t number) {
  static const std::map<int64_t, DType> kTypes = {
      {TensorProto::FLOAT, DType::F32},  {TensorProto::DOUBLE, DType::F64},
      {TensorProto::INT8, DType::I8},    {TensorProto::INT16, DType::I16},
      {TensorProto::INT32, DType::I32},  {TensorProto::INT64, DType::I64},
      {TensorProto::UINT8, DType::U8},   {TensorProto::UINT16, DType::U16},
      {TensorProto::UINT32, DType::U32}, {TensorProto::UINT64, DType::U64},
      {TensorProto::BOOL, DType::Bool}};
  const auto found = kTypes.find(number);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

Model readModel(const std::string& path) {
  ::onnx::ModelProto proto = parse(path);
  ::onnx::GraphProto& graph = *proto.mutable_graph();
  checkGraphSize(graph.node_size());
  const TensorReader reader = readerFor(graph, path);

  Model model{.externalFiles = reader.externalFiles()};
  for (const auto& opset : proto.opset_import())
    if (isStandardDomain(opset.domain()))
      model.opset = opset.version();
  for (TensorProto& tensor : *graph.mutable_initializer())
    model.initializers[tensor.name()] = reader.take(tensor);
  for (const auto& input : graph.input())
    if (!model.initializers.contains(input.name()))
      model.inputs.push_back(decode(input));
  for (const auto& output : graph.output())
    model.outputs.push_back(decode(output));
  for (auto& node : *graph.mutable_node())
    model.nodes.push_back(decode(node, reader));
  graph.clear_node();
  graph.clear_initializer();
  for (const auto& [name, wasLearned] : readProvenance(graph))
    if (const auto tensor = model.initializers.find(name); tensor != model.initializers.end())
      tensor->second.wasLearned = wasLearned;
  return model;
}

} // namespace nnc::onnx
