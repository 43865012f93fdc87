#include "frontend/onnx/import.h"

#include "frontend/onnx/faults.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"
#include "graph/growth_guard.h"
#include "graph/rewrite.h"
#include "support/error.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <filesystem>

namespace nnc {
namespace onnx {
namespace {

/// `text` with control characters escaped, so that a file cannot garble the terminal.
std::string printable(const std::string& text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::string placeOf(const ModelNode& node) {
  if (node.name.empty() && !node.outputs.empty())
    return fmt::format("the node that yields {:?}", node.outputs[0]);
  return fmt::format("node {:?}", node.name);
}

/// Such as "[?, 3, ?, ?]".
std::string declaredShape(const Port& port) {
  std::vector<std::string> extents;
  for (const Extent& extent : *port.shape)
    extents.push_back(extent == kBatch ? "?" : toString(extent));
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

/// Translates a model's nodes in order. After a fault it goes on, to find the others.
class Importer {
public:
  /// With `batchOfOne`, the inputs' leading extent of 1 becomes the batch.
  Importer(const Model& model, const std::string& name, bool batchOfOne)
      : model_(model), batchOfOne_(batchOfOne), graph_(name), scope_(graph_, model) {
    for (const ModelNode& node : model.nodes)
      used_.insert(node.inputs.begin(), node.inputs.end());
    for (const Port& output : model.outputs)
      used_.insert(output.name);
    used_.erase("");
  }

  const Graph& graph() const { return graph_; }
  const Faults& faults() const { return faults_; }

  /// Whether there was no fault.
  bool run() {
    for (const Port& port : model_.inputs)
      attempt(fmt::format("input {:?}", port.name), {port.name}, [&] { addInput(port); });
    for (const ModelNode& node : model_.nodes) {
      addNode(node);
      if (scope_.budget().isExhausted() || faults_.isFull())
        return false;
    }
    graph_.origin = {};
    for (const Port& port : model_.outputs)
      attempt(fmt::format("output {:?}", port.name), {}, [&] { addOutput(port); });
    return faults_.empty();
  }

private:
  /// Runs a step that should define `names`, and records its fault.
  void attempt(const std::string& place, const std::vector<std::string>& names,
               const std::function<void()>& step) {
    try {
      step();
    } catch (const UserError& error) {
      faults_.add(error.what(), place);
    }
    growth_.check();
    for (const std::string& name : names)
      if (!scope_.contains(name))
        lost_.insert(name);
  }

  /// False if an earlier fault, which is already recorded, left it undefined.
  bool isAvailable(const std::string& name) const {
    if (!scope_.contains(name) && !lost_.contains(name))
      fail("{:?} is used before anything defines it", name);
    return scope_.contains(name);
  }

  void addInput(const Port& port) {
    if (port.type != DType::F32)
      fail("inputs must be float32 tensors");
    if (!port.shape)
      fail("the model declares no shape; give it with --shape INPUT=DIMS");
    Shape shape = *port.shape;
    if (std::ranges::count(shape, kBatch) > (isBatched(shape) ? 1 : 0))
      fail("{} has symbolic axes besides the batch; fix them with --shape INPUT=DIMS",
           declaredShape(port));
    Form dims{dimsAt(shape, {})};
    if (isBatched(shape))
      dims.batch.emplace();
    if (batchOfOne_)
      shape[0] = kBatch;
    hasBatchedInput_ |= isBatched(shape);
    scope_.define(port.name, {input(graph_, port.name, shape), dims});
  }

  void addNode(const ModelNode& node) {
    const std::string type = printable(node.type);
    const Operator* row = operatorFor(node);
    const std::vector<std::string> attributes =
        row ? unsupportedAttributes(*row, node) : std::vector<std::string>();
    for (const std::string& attribute : attributes)
      faults_.add(fmt::format("{}: unsupported attribute {}", type, printable(attribute)),
                  placeOf(node));
    attempt(placeOf(node), node.outputs, [&] {
      if (!row)
        fail("unsupported operator {}", type);
      for (size_t index = row->outputs; index < node.outputs.size(); ++index)
        if (used_.contains(node.outputs[index]))
          fail("{}: output {} is not supported", type, index + 1);
      const auto isReady = [&](const std::string& name) {
        return name.empty() || isAvailable(name);
      };
      if (attributes.empty() && std::ranges::all_of(node.inputs, isReady))
        translate(*row, node);
    });
  }

  void translate(const Operator& row, const ModelNode& node) {
    graph_.origin = {node.name, llvm::StringRef(node.type).lower()};
    Call call(scope_, node);
    try {
      if (node.outputs.empty())
        fail("there is no output");
      for (const std::string& output : node.outputs)
        if (!output.empty() && scope_.contains(output))
          fail("{:?} is defined twice", output);
      row.translate(call);
      if (const size_t ignored = call.firstIgnoredInput(); ignored < call.inputCount())
        fail("input {} is not supported", ignored + 1);
      for (const std::string& output : node.outputs)
        if (used_.contains(output) && !scope_.contains(output))
          fail("the output {:?} is not supported in this mode", output);
    } catch (const UserError& error) {
      fail("{}: {}", node.type, error.what());
    }
    const Value layer = scope_.layerValue(node.outputs[0]);
    if (layer && !node.name.empty() && labels_.insert(node.name).second)
      graph_.results.push_back({Result::Role::Layer, node.name, layer});
  }

  void addOutput(const Port& port) {
    if (port.type != DType::F32)
      fail("outputs must be float32 tensors");
    if (!isAvailable(port.name))
      return;
    const Tensor tensor = scope_.get(port.name, Use::Setting);
    if (!tensor.value)
      fail("an output must have elements");
    if (hasBatchedInput_ && !(isBatched(tensor.value->shape) && tensor.isPlain()))
      fail("an output must start with the batch axis, unless --shape fixes its size");
    graph_.results.push_back({Result::Role::Output, port.name, tensor.value});
  }

  const Model& model_;
  bool batchOfOne_;
  Graph graph_;
  GrowthGuard growth_{graph_};
  Scope scope_;
  bool hasBatchedInput_ = false;
  Faults faults_;
  std::set<std::string> used_;
  /// Some exporters give several nodes one name, which then labels the first.
  std::set<std::string> labels_;
  /// Names whose definition failed.
  std::set<std::string> lost_;
};

void fixShapes(Model& model, const std::map<std::string, Shape>& shapes) {
  for (const auto& [name, shape] : shapes) {
    const auto port = std::ranges::find(model.inputs, name, &Port::name);
    if (port == model.inputs.end()) {
      std::vector<std::string> names(model.inputs.size());
      std::ranges::transform(model.inputs, names.begin(), &Port::name);
      fail("--shape names {:?}, but the model's inputs are {:?}", name, fmt::join(names, ", "));
    }
    const auto fits = [](const Extent& declared, const Extent& given) {
      return declared == kBatch || declared == given;
    };
    if (port->shape && !std::ranges::equal(*port->shape, shape, fits))
      fail("--shape gives {} for the input {:?}, but the model has {}", toString(shape), name,
           declaredShape(*port));
    port->shape = shape;
  }
}

bool hasBatchOfOne(const Model& model) {
  return !model.inputs.empty() && std::ranges::all_of(model.inputs, [](const Port& input) {
    return input.shape && input.shape->size() > 1 && input.shape->front() == 1;
  });
}

} // namespace
} // namespace onnx

Graph importOnnx(const std::string& path, const std::map<std::string, Shape>& shapes,
                 std::vector<std::string>& externalFiles) {
  onnx::Model model = onnx::readModel(path);
  externalFiles.assign(model.externalFiles.begin(), model.externalFiles.end());
  if (model.outputs.empty())
    fail("{} has no outputs", path);
  if (model.opset < 1)
    fail("{} imports no opset of the standard ONNX operators", path);
  if (model.opset > onnx::kNewestOpset)
    fail(
        "{} uses opset {}, but nnc knows the operators only up to opset {}; export it for that one",
        path, model.opset, onnx::kNewestOpset);
  onnx::fixShapes(model, shapes);
  const std::string name = std::filesystem::path(path).stem().string();
  // Only trying tells whether a leading 1 can be the batch. Any other fault shows again below.
  if (onnx::hasBatchOfOne(model))
    if (onnx::Importer importer(model, name, true); importer.run())
      return pruned(importer.graph());
  onnx::Importer importer(model, name, false);
  if (!importer.run())
    fail("cannot import {}:{}", path, importer.faults().lines());
  return pruned(importer.graph());
}

} // namespace nnc
