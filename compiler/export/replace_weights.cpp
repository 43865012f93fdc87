#include "export/replace_weights.h"

#include "compile/trained_model.h"
#include "export/matching.h"
#include "export/protos.h"
#include "frontend/input_options.h"
#include "frontend/onnx/stored_tensors.h"
#include "passes/specialize.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>

namespace nnc::exporting {
namespace {

using ::onnx::GraphProto;
using ::onnx::TensorProto;

/// Goes through all the tensors that a model stores.
class Replacer {
public:
  Replacer(const Graph& model, const std::filesystem::path& path) : reader_(path) {
    for (const Value parameter : model.nodesOf(Op::Param))
      weights[parameter->name] = parameter->parameter.values;
  }

  void visit(GraphProto& graph) {
    separateCopies(graph);
    for (TensorProto& tensor : *graph.mutable_initializer())
      visit(tensor, tensor.name());
    visitNodes(*graph.mutable_node());
  }

  void visitNodes(google::protobuf::RepeatedPtrField<::onnx::NodeProto>& nodes) {
    for (::onnx::NodeProto& node : nodes) {
      for (::onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t())
          visit(*attribute.mutable_t(), node.output_size() == 1 ? node.output(0) : "");
        if (attribute.has_g())
          visit(*attribute.mutable_g());
      }
    }
  }

  /// By name, as the file now holds them.
  std::map<std::string, ParameterValues> weights;
  bool isRounded = false;

private:
  /// PyTorch stores equal tensors once, and copies them with Identity. Each copy is a parameter.
  void separateCopies(GraphProto& graph) const {
    auto& nodes = *graph.mutable_node();
    auto& initializers = *graph.mutable_initializer();
    for (auto node = nodes.begin(); node != nodes.end();) {
      const bool isCopy = node->op_type() == "Identity" && node->input_size() == 1 &&
                          node->output_size() == 1 && weights.contains(node->output(0));
      const auto original = !isCopy ? initializers.end()
                                    : std::ranges::find(initializers, node->input(0),
                                                        [](const auto& x) { return x.name(); });
      if (original == initializers.end()) {
        ++node;
        continue;
      }
      TensorProto copy = *original;
      copy.set_name(node->output(0));
      initializers.Add(std::move(copy));
      node = nodes.erase(node);
    }
  }

  void visit(TensorProto& tensor, const std::string& name) {
    const std::optional<DType> type = onnx::typeNumbered(tensor.data_type());
    const auto given = weights.find(name);
    if (given != weights.end() && type && (type == DType::F32 || isHalf(*type)) &&
        std::ssize(*given->second) == elementCount({tensor.dims().begin(), tensor.dims().end()})) {
      given->second = store(tensor, *type, given->second, name);
    } else if (tensor.data_location() == TensorProto::EXTERNAL) {
      if (!type)
        fail("the tensor {:?} has an element type that is not supported", name);
      const onnx::Data data = reader_.take(tensor);
      if (data.floats)
        store(tensor, *type, data.floats, name);
      else
        setElements(tensor, data.others->bytes());
    }
    checkFileSize(bytes_ += tensor.raw_data().size());
  }

  /// Returns the values that the tensor then has.
  ParameterValues store(TensorProto& tensor, DType type, ParameterValues values,
                        const std::string& name) {
    if (type == DType::F32) {
      setElements(tensor, std::as_bytes(std::span(*values)));
      return values;
    }
    const Literal halves(type, {values->begin(), values->end()});
    setElements(tensor, halves.bytes());
    auto rounded = std::make_shared<std::vector<float>>(values->size());
    for (size_t i = 0; i < rounded->size(); ++i) {
      (*rounded)[i] = static_cast<float>(halves[i]);
      if (std::isinf((*rounded)[i]) && !std::isinf((*values)[i]))
        fail("the model stores {:?} as {}, which cannot hold its new value {}", name, nameOf(type),
             (*values)[i]);
      isRounded |= std::isfinite((*values)[i]) && (*rounded)[i] != (*values)[i];
    }
    return rounded;
  }

  onnx::TensorReader reader_;
  uint64_t bytes_ = 0;
};

} // namespace

std::optional<Replacement> replaceWeights(const ModelFile& source, const ModelOptions& options,
                                          const Graph& model, const runtime::Metadata& metadata) {
  Replacer replacer(model, source.path);
  Replacement result;
  {
    ::onnx::ModelProto proto;
    if (!proto.ParseFromString(source.bytes))
      fail("{} is not an ONNX model", source.path.string());
    replacer.visit(*proto.mutable_graph());
    for (::onnx::FunctionProto& function : *proto.mutable_functions())
      replacer.visitNodes(*function.mutable_node());
    const std::map<std::string, Shape> shapes = parseShapes(options.shapes);
    for (::onnx::ValueInfoProto& input : *proto.mutable_graph()->mutable_input())
      if (const auto shape = shapes.find(input.name()); shape != shapes.end())
        setShape(*input.mutable_type()->mutable_tensor_type()->mutable_shape(), shape->second);
    result = {serialize(proto, metadata), replacer.isRounded};
  }
  // Only the importer knows which tensor serves what, so it has the last word.
  const Graph written = loadModel(ModelFile{source.path, result.bytes}, options).graph;
  const Graph wanted = withParameters(model, [&](Value x) { return replacer.weights.at(x->name); });
  if (!areAlike(forInference(written), wanted))
    return std::nullopt;
  return result;
}

} // namespace nnc::exporting
