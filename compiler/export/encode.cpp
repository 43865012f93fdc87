#include "export/encode.h"

#include "export/protos.h"
#include "support/error.h"

#include <onnx/onnx_pb.h>

#include <set>

namespace nnc::exporting {
namespace {

using ::onnx::AttributeProto;
using Kind = Operator::Kind;

/// That of the opsets 15 to 18.
constexpr int64_t kFormatVersion = 8;

/// For each operator, by id, whether an output depends on it.
std::vector<bool> neededIn(const Network& network) {
  std::vector<bool> needed(network.operators().size());
  const auto need = [&](const std::vector<Tensor>& tensors) {
    for (const Tensor tensor : tensors)
      if (tensor != nullptr)
        needed[tensor->id] = true;
  };
  for (const Network::Output& output : network.outputs)
    need({output.tensor});
  for (size_t id = needed.size(); id-- > 0;) {
    const Operator& op = network.operators()[id];
    needed[id] = needed[id] || op.kind == Kind::Input;
    if (!needed[id])
      continue;
    need(op.inputs);
    for (const Attribute& attribute : op.attributes) {
      if (const Body* body = std::get_if<Body>(&attribute.value)) {
        need(body->arguments);
        need(body->results);
      }
    }
  }
  return needed;
}

void fill(::onnx::TensorProto& proto, const Operator& op) {
  proto.set_data_type(typeNumber(op.dtype));
  for (const int64_t extent : fixed(op.shape))
    proto.add_dims(extent);
  setElements(proto, op.literal ? op.literal->bytes() : std::as_bytes(std::span(*op.weights)));
}

class Encoder {
public:
  Encoder(const Network& network, ::onnx::GraphProto& graph)
      : names_(network.operators().size()), graph_(graph) {
    const std::vector<bool> needed = neededIn(network);
    nameSignature(network);
    for (const Operator& op : network.operators())
      if (needed[op.id])
        add(op);
    graph.set_name(network.name.empty() ? "model" : network.name);
    for (const Network::Output& output : network.outputs)
      describe(*graph.add_output(), output.tensor);
  }

private:
  void nameSignature(const Network& network) {
    for (const Operator& op : network.operators())
      if (op.kind == Kind::Input)
        names_[op.id] = unique(op.name);
    for (const auto& [name, tensor] : network.outputs) {
      if (names_[tensor->id] == name)
        continue;
      if (!taken_.insert(name).second)
        fail("an input and an output are both called '{}', which ONNX does not allow", name);
      names_[tensor->id] = name;
    }
  }

  std::string unique(const std::string& wish) {
    std::string name = wish;
    while (!taken_.insert(name).second)
      name = fmt::format("{}_{}", wish, ++repeats_[wish]);
    return name;
  }

  void describe(::onnx::ValueInfoProto& proto, Tensor tensor) const {
    proto.set_name(names_[tensor->id]);
    auto& type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(typeNumber(tensor->dtype));
    setShape(*type.mutable_shape(), tensor->shape);
  }

  void add(const Operator& op) {
    ::onnx::GraphProto& graph = op.loop != nullptr ? bodies_[op.loop] : graph_;
    switch (op.kind) {
    case Kind::Argument:
      names_[op.id] = unique(op.loop == &op ? "state" : "step");
      [[fallthrough]];
    case Kind::Input:
      describe(*graph.add_input(), &op);
      break;
    case Kind::Initializer: {
      ::onnx::TensorProto& initializer = *graph.add_initializer();
      initializer.set_name(names_[op.id] = unique(op.name));
      fill(initializer, op);
      break;
    }
    case Kind::Node:
      addNode(*graph.add_node(), op);
    }
  }

  void addNode(::onnx::NodeProto& proto, const Operator& op) {
    proto.set_op_type(op.type);
    proto.set_name(unique(op.name.empty() ? op.type : op.name + "/" + op.type));
    for (const Tensor input : op.inputs)
      proto.add_input(input != nullptr ? names_[input->id] : "");
    if (op.type == "Scan")
      proto.add_output(unique(proto.name() + "_state"));
    if (names_[op.id].empty())
      names_[op.id] = unique(proto.name() + "_output");
    proto.add_output(names_[op.id]);
    for (const Attribute& attribute : op.attributes) {
      AttributeProto& encoded = *proto.add_attribute();
      encoded.set_name(attribute.name);
      std::visit([&](const auto& value) { encoded.set_type(set(encoded, value)); },
                 attribute.value);
    }
    if (op.literal) {
      AttributeProto& value = *proto.add_attribute();
      value.set_name("value");
      value.set_type(AttributeProto::TENSOR);
      fill(*value.mutable_t(), op);
    }
  }

  static AttributeProto::AttributeType set(AttributeProto& proto, int64_t number) {
    proto.set_i(number);
    return AttributeProto::INT;
  }
  static AttributeProto::AttributeType set(AttributeProto& proto, float number) {
    proto.set_f(number);
    return AttributeProto::FLOAT;
  }
  static AttributeProto::AttributeType set(AttributeProto& proto, const Dims& numbers) {
    proto.mutable_ints()->Add(numbers.begin(), numbers.end());
    return AttributeProto::INTS;
  }
  static AttributeProto::AttributeType set(AttributeProto& proto, const std::string& text) {
    proto.set_s(text);
    return AttributeProto::STRING;
  }
  AttributeProto::AttributeType set(AttributeProto& proto, const Body& body) {
    ::onnx::GraphProto& graph = *proto.mutable_g() = std::move(bodies_.at(body.arguments[0]));
    graph.set_name(unique("body"));
    for (const Tensor result : body.results)
      describe(*graph.add_output(), result);
    return AttributeProto::GRAPH;
  }

  /// Of each operator's result, by id.
  std::vector<std::string> names_;
  std::set<std::string> taken_;
  std::map<std::string, size_t> repeats_;
  ::onnx::GraphProto& graph_;
  /// By their first argument.
  std::map<Tensor, ::onnx::GraphProto> bodies_;
};

} // namespace

std::string encode(const Network& network, const runtime::Metadata& metadata) {
  ::onnx::ModelProto model;
  model.set_ir_version(kFormatVersion);
  model.set_producer_name("nnc");
  model.set_producer_version(NNC_VERSION);
  model.add_opset_import()->set_version(network.opset);
  const Encoder encoder(network, *model.mutable_graph());
  return serialize(model, metadata);
}

} // namespace nnc::exporting
