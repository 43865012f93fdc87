#include "frontend/onnx/model.h"

#include "frontend/onnx/newer_fields.h"
#include "frontend/onnx/provenance.h"
#include "frontend/onnx/stored_tensors.h"
#include "graph/growth_guard.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>

namespace nnc::onnx {
namespace {

using ::onnx::TensorProto;

/// Each operation that a node becomes has a copy of the node's name.
constexpr size_t kMaxNodeNameBytes = 4096;

// The numbers of fields.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

std::string domainNamed(const std::string& name) {
  return name == "ai.onnx" ? "" : name;
}

std::string typeIn(const std::string& domain, const std::string& name) {
  return domainNamed(domain).empty() ? name : domain + "." + name;
}

std::string overloadOf(const google::protobuf::MessageLite& message, int field) {
  const std::vector<std::string> values = fieldNumbered(message, field);
  return values.empty() ? "" : values.back();
}

Opsets opsetsOf(const auto& proto) {
  Opsets opsets;
  for (const auto& opset : proto.opset_import())
    opsets[domainNamed(opset.domain())] = opset.version();
  return opsets;
}

Port decodePort(const ::onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  Port port{.name = proto.name(),
            .type = typeNumbered(tensor.elem_type()),
            .typeNumber = tensor.elem_type()};
  if (!tensor.has_shape())
    return port;
  checkRank(tensor.shape().dim_size());
  Shape& shape = port.shape.emplace();
  for (const auto& axis : tensor.shape().dim()) {
    // Exporters have these ways to leave an axis without a name, and -1 as its value.
    const std::string& name = axis.dim_param();
    const bool isNamed = !name.empty() && name != "?" && name != "-1" && name != "None";
    if (axis.has_dim_value() && axis.dim_value() >= 0)
      shape.emplace_back(axis.dim_value());
    else
      shape.push_back(
          Extent::ofSize(isNamed ? name : fmt::format("{}_{}", port.name, shape.size())));
  }
  return port;
}

void announce(TensorReader& reader, const ::onnx::GraphProto& graph);

void announceNodes(TensorReader& reader, const auto& nodes) {
  checkGraphSize(nodes.size());
  for (const ::onnx::NodeProto& node : nodes) {
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_t())
        reader.announce(attribute.t());
      if (attribute.has_g())
        announce(reader, attribute.g());
    }
  }
}

void announce(TensorReader& reader, const ::onnx::GraphProto& graph) {
  if (graph.sparse_initializer_size() != 0)
    fail("the model has sparse initializers, which are not supported");
  for (const TensorProto& tensor : graph.initializer())
    reader.announce(tensor);
  announceNodes(reader, graph.node());
}

Body decode(::onnx::GraphProto& graph, const TensorReader& reader);

Attribute decode(::onnx::AttributeProto& proto, const TensorReader& reader) {
  Attribute attribute{.numbers = {proto.floats().begin(), proto.floats().end()},
                      .text = proto.s(),
                      .texts = {proto.strings().begin(), proto.strings().end()},
                      .reference = proto.ref_attr_name()};
  attribute.numbers.insert(attribute.numbers.end(), proto.ints().begin(), proto.ints().end());
  if (proto.has_f() || proto.type() == ::onnx::AttributeProto::FLOAT)
    attribute.numbers = {proto.f()};
  if (proto.has_i() || proto.type() == ::onnx::AttributeProto::INT)
    attribute.numbers = {static_cast<Number>(proto.i())};
  if (proto.has_t())
    attribute.tensor = reader.take(*proto.mutable_t());
  if (proto.has_g())
    attribute.body = std::make_shared<const Body>(decode(*proto.mutable_g(), reader));
  return attribute;
}

ModelNode decode(::onnx::NodeProto& proto, const TensorReader& reader) {
  if (proto.name().size() > kMaxNodeNameBytes)
    fail("a node's name is longer than the limit of {} bytes", kMaxNodeNameBytes);
  ModelNode node{.name = proto.name(),
                 .domain = domainNamed(proto.domain()),
                 .type = typeIn(proto.domain(), proto.op_type()),
                 .inputs = {proto.input().begin(), proto.input().end()},
                 .outputs = {proto.output().begin(), proto.output().end()}};
  for (auto& attribute : *proto.mutable_attribute())
    node.attributes[attribute.name()] = decode(attribute, reader);
  if (!node.domain.empty())
    node.overload = overloadOf(proto, kNodeOverload);
  return node;
}

Body decode(::onnx::GraphProto& graph, const TensorReader& reader) {
  Body body;
  for (TensorProto& tensor : *graph.mutable_initializer())
    body.initializers[tensor.name()] = reader.take(tensor);
  for (const auto& input : graph.input())
    if (!body.initializers.contains(input.name()))
      body.inputs.push_back(decodePort(input));
  for (const auto& output : graph.output())
    body.outputs.push_back(decodePort(output));
  for (auto& node : *graph.mutable_node())
    body.nodes.push_back(decode(node, reader));
  graph.clear_node();
  graph.clear_initializer();
  return body;
}

Function decode(::onnx::FunctionProto& proto, TensorReader& reader) {
  Function function{.opsets = opsetsOf(proto)};
  for (const std::string& name : proto.input())
    function.body.inputs.push_back({name});
  for (const std::string& name : proto.output())
    function.body.outputs.push_back({name});
  for (auto& node : *proto.mutable_node())
    function.body.nodes.push_back(decode(node, reader));
  proto.clear_node();
  ::onnx::NodeProto holder;
  for (const std::string& bytes : fieldNumbered(proto, kFunctionDefaults))
    if (!holder.add_attribute()->ParseFromString(bytes))
      fail("the function {:?} has a damaged attribute", proto.name());
  announceNodes(reader, std::span(&holder, 1));
  function.defaults = decode(holder, reader).attributes;
  return function;
}

::onnx::ModelProto parse(std::string_view bytes, const std::string& path) {
  constexpr char kIrVersionTag = 0x08;
  ::onnx::ModelProto proto;
  if (bytes.size() <= std::numeric_limits<int>::max() &&
      proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) && proto.has_graph())
    return proto;
  if (bytes.starts_with(kIrVersionTag))
    fail("{} is damaged or cut off, perhaps by an unfinished download", path);
  fail("{} is not an ONNX model", path);
}

} // namespace

std::optional<DType> typeNumbered(int64_t number) {
  static const std::map<int64_t, DType> kTypes = {
      {TensorProto::FLOAT, DType::F32},   {TensorProto::DOUBLE, DType::F64},
      {TensorProto::FLOAT16, DType::F16}, {TensorProto::BFLOAT16, DType::BF16},
      {TensorProto::INT8, DType::I8},     {TensorProto::INT16, DType::I16},
      {TensorProto::INT32, DType::I32},   {TensorProto::INT64, DType::I64},
      {TensorProto::UINT8, DType::U8},    {TensorProto::UINT16, DType::U16},
      {TensorProto::UINT32, DType::U32},  {TensorProto::UINT64, DType::U64},
      {TensorProto::BOOL, DType::Bool}};
  const auto found = kTypes.find(number);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

std::string nameOfTypeNumbered(int64_t number) {
  static const std::map<int64_t, std::string> kNames = {{8, "string"},
                                                        {14, "complex64"},
                                                        {15, "complex128"},
                                                        {17, "float8e4m3fn"},
                                                        {18, "float8e4m3fnuz"},
                                                        {19, "float8e5m2"},
                                                        {20, "float8e5m2fnuz"},
                                                        {21, "uint4"},
                                                        {22, "int4"},
                                                        {23, "float4e2m1"},
                                                        {24, "float8e8m0"},
                                                        {25, "uint2"},
                                                        {26, "int2"}};
  const auto found = kNames.find(number);
  return found == kNames.end() ? std::to_string(number) : found->second;
}

Model readModel(std::string_view bytes, const std::filesystem::path& path) {
  ::onnx::ModelProto proto = parse(bytes, path.string());
  TensorReader reader(path);
  announce(reader, proto.graph());
  for (const auto& function : proto.functions())
    announceNodes(reader, function.node());

  Model model{.body = decode(*proto.mutable_graph(), reader), .opsets = opsetsOf(proto)};
  for (auto& function : *proto.mutable_functions()) {
    Function decoded = decode(function, reader);
    model.functions[{typeIn(function.domain(), function.name()),
                     overloadOf(function, kFunctionOverload)}] = std::move(decoded);
  }
  model.externalFiles = reader.externalFiles();
  for (const auto& [name, wasLearned] : readProvenance(proto.graph()))
    if (const auto tensor = model.body.initializers.find(name);
        tensor != model.body.initializers.end())
      tensor->second.wasLearned = wasLearned;
  return model;
}

} // namespace nnc::onnx
