#include "frontend/onnx/import.h"

#include "frontend/onnx/advice.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/signature.h"
#include "frontend/onnx/translator.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "graph/samples.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <algorithm>
#include <set>

namespace nnc {
namespace onnx {
namespace {

bool startsWithOne(const Shape& shape) {
  return !shape.empty() && shape[0] == 1;
}

DType typeOf(const Port& input) {
  if (!input.type)
    fail("an input must be a tensor of floats with at least 16 bits, of integers with at least 8 "
         "or of bool{}",
         input.typeNumber == 0 ? "" : ", not of " + nameOfTypeNumbered(input.typeNumber));
  return *input.type;
}

/// The shape of an input that is set to `count` numbers. A size that it shares with another input
/// stays if one number is to fill it; the first of any others holds the numbers.
Shape shapeForSetting(const Port& port, int64_t count, const Graph& graph) {
  Shape shape = port.shape.value_or(count == 1 ? Shape() : Shape{count});
  const std::vector<Value> inputs = graph.nodesOf(Op::Input);
  Extent* open = nullptr;
  for (Extent& extent : shape) {
    const auto hasIt = [&](Value input) { return std::ranges::count(input->shape, extent) != 0; };
    if (extent.isFixed() || (count == 1 && std::ranges::any_of(inputs, hasIt)))
      continue;
    extent = 1;
    open = open ? open : &extent;
  }
  if (open && count > 1)
    *open = exactQuotient(count, productOf(shape)).value_or(1);
  return shape;
}

Tensor settingOf(const Port& port, const Elements& numbers, Graph& graph) {
  const DType type = typeOf(port);
  for (const Number number : numbers)
    if (!isFloat(type) && convertedTo(type, number) != number)
      fail("--set gives {}, which the type {} does not hold", number, nameOf(type));
  const Shape shape = shapeForSetting(port, std::ssize(numbers), graph);
  if (isEmpty(shape))
    return {shape, type};
  if (numbers.size() != 1 && productOf(shape) != std::ssize(numbers))
    fail("--set gives {} numbers, but the shape is {}", numbers.size(), toString(*port.shape));
  const Value given =
      constant(graph, numbers.size() == 1 ? Shape() : shape, Literal(type, numbers));
  return Tensor(broadcastTo(given, shape));
}

bool isQuantized(const Needs& needs) {
  return std::ranges::any_of(needs.nodes, [](const ModelNode* node) {
    return std::ranges::count(quantizedOperators(), node->type, &Operator::type) != 0;
  });
}

/// One attempt to import a model.
class Importer {
public:
  Importer(const Model& model, const Signature& signature, const ImportOptions& options,
           Graph& graph, std::string prefix, bool isForOneSample)
      : signature_(signature), options_(options),
        destination_{graph, std::move(prefix), isForOneSample, isQuantized(signature.needs)},
        scope_(destination_, model.opsets, model.body), translator_(model, destination_, faults_) {
    addInputs();
    translator_.addNodes(scope_, signature.needs);
    for (size_t i = 0; i < signature.outputs.size() && !translator_.hasGivenUp(); ++i)
      translator_.attempt(fmt::format("output {:?}", signature.outputs[i]), [&] { addOutput(i); });
    if (faults_.empty() && !options.cuts.empty())
      declareWhatIsCutOff(model.body);
  }

  /// Empty if the model was imported.
  std::string refusal() const {
    if (faults_.empty())
      return {};
    const auto& bounded = options_.boundedSizes;
    return faults_.lines() + adviceOnCuts(scope_, signature_.needs, signature_.outputs) +
           (bounded ? adviceOnBounds(destination_.graph, *bounded) : "");
  }

private:
  void addInputs() {
    Graph& graph = destination_.graph;
    const auto define = [&](const Port& port, const std::function<Tensor()>& make) {
      translator_.attempt(fmt::format("input {:?}", port.name),
                          [&] { scope_.define(port.name, make()); });
      scope_.lose(port.name);
    };
    for (const Port& port : signature_.inputs) {
      define(port, [&] {
        if (!port.shape)
          fail("the model declares no shape; give it with --shape {}=DIMS", printable(port.name));
        return Tensor(input(graph, port.name, *port.shape, typeOf(port)));
      });
    }
    for (const Port& port : signature_.constants)
      define(port, [&] { return settingOf(port, options_.constants.at(port.name), graph); });
  }

  void addOutput(size_t index) {
    const std::string& name = signature_.outputs[index];
    if (!scope_.isAvailable(name))
      return;
    const Tensor tensor = scope_.get(name, Use::Setting);
    if (!tensor.value)
      fail("an output must have elements, but this one is {}", toString(tensor.shape));
    destination_.graph.results.push_back(
        {Result::Role::Output, signature_.outputNames[index], cast(tensor.value, tensor.type)});
  }

  /// A weights file for the whole model may hold them.
  void declareWhatIsCutOff(const Body& body) {
    for (const ModelNode& node : body.nodes) {
      if (node.outputs.size() != 1 || scope_.defines(node.outputs[0]))
        continue;
      if (const auto value = node.attributes.find("value");
          node.type == "Constant" && value != node.attributes.end() && value->second.tensor)
        scope_.define(node.outputs[0], *value->second.tensor);
      if (node.type == "Identity" && node.inputs.size() == 1 &&
          body.initializers.contains(node.inputs[0]))
        scope_.copy(node.inputs[0], node.outputs[0]);
    }
    scope_.declareUnread();
  }

  const Signature& signature_;
  const ImportOptions& options_;
  Destination destination_;
  Faults faults_;
  Scope scope_;
  Translator translator_;
};

Model checkedModel(std::string_view bytes, const std::filesystem::path& path,
                   std::vector<std::string>& externalFiles) {
  Model model = readModel(bytes, path);
  externalFiles.insert(externalFiles.end(), model.externalFiles.begin(), model.externalFiles.end());
  if (model.body.outputs.empty())
    fail("{} has no outputs", path.string());
  for (std::set<std::string> names; const Port& input : model.body.inputs)
    if (!names.insert(input.name).second)
      fail("{} has two inputs called {:?}", path.string(), input.name);
  const auto standard = model.opsets.find("");
  if (model.opsets.empty() || (standard != model.opsets.end() && standard->second < 1))
    fail("{} imports no opset of the standard ONNX operators", path.string());
  if (standard != model.opsets.end() && standard->second > kNewestOpset)
    fail(
        "{} uses opset {}, but nnc knows the operators only up to opset {}; export it for that one",
        path.string(), standard->second, kNewestOpset);
  return model;
}

/// What is cut off stays as parameters that nothing reads.
Graph withoutScaffolding(const Graph& graph, bool keepsParameters) {
  std::vector<Result> results = graph.results;
  if (keepsParameters)
    for (const Value parameter : graph.nodesOf(Op::Param))
      results.push_back({Result::Role::Layer, parameter->name, parameter});
  Graph kept = pruned(graph, results);
  kept.results.resize(graph.results.size());
  return kept;
}

Graph imported(const Model& model, const std::filesystem::path& path, const Signature& signature,
               const ImportOptions& options, const std::string& prefix, bool isForOneSample) {
  Graph graph(path.stem().string());
  const std::string refusal =
      Importer(model, signature, options, graph, prefix, isForOneSample).refusal();
  if (!refusal.empty())
    fail("cannot import {}:{}", path.string(), refusal);
  return withoutScaffolding(graph, !options.cuts.empty());
}

bool hasBatchOfOne(const std::vector<Port>& inputs) {
  return !inputs.empty() && std::ranges::all_of(inputs, [](const Port& input) {
    return input.shape && input.shape->size() > 1 && startsWithOne(*input.shape) &&
           std::ranges::count(*input.shape, kBatch) == 0;
  });
}

/// Absent unless each output keeps the leading 1 of the inputs, which is then the batch.
std::optional<Graph> batched(const Graph& sample) {
  for (const Result& output : sample.resultsOf(Result::Role::Output))
    if (!startsWithOne(output.value->shape))
      return std::nullopt;
  Graph graph = withBatchAxis(sample);
  for (const Result& output : graph.resultsOf(Result::Role::Output))
    if (!isBatched(output.value->shape))
      return std::nullopt;
  return graph;
}

Graph importedWithBatch(const Model& model, const std::filesystem::path& path,
                        const ImportOptions& options) {
  const Signature signature = signatureOf(model.body, options);
  // Only trying tells whether a leading 1 can be the batch. Any other fault shows again below.
  if (hasBatchOfOne(signature.inputs)) {
    try {
      if (std::optional<Graph> graph = batched(imported(model, path, signature, options, "", true)))
        return std::move(*graph);
    } catch (const UserError&) { // NOLINT(bugprone-empty-catch)
    }
  }
  return imported(model, path, signature, options, "", false);
}

/// Numbers for the sizes are the second choice, because such a graph serves no others.
Graph importedWithSizes(const Model& model, const std::filesystem::path& path,
                        ImportOptions options) {
  try {
    return importedWithBatch(model, path, options);
  } catch (const UserError&) {
    if (!options.fixSizes)
      throw;
    Graph inputs;
    for (const Port& port : signatureOf(model.body, options).inputs) {
      if (!port.shape || !port.type)
        throw;
      input(inputs, port.name, *port.shape, *port.type);
    }
    const std::optional<Graph> numbered =
        inputs.sizes.others.empty() ? std::nullopt : options.fixSizes(std::move(inputs));
    if (!numbered)
      throw;
    for (const Value node : numbered->nodesOf(Op::Input))
      options.shapes[node->name] = node->shape;
    return importedWithBatch(model, path, options);
  }
}

} // namespace
} // namespace onnx

Graph importOnnx(std::string_view bytes, const std::filesystem::path& path,
                 const ImportOptions& options, std::vector<std::string>& externalFiles,
                 std::map<std::string, Extent>& declaredSizes) {
  const onnx::Model model = onnx::checkedModel(bytes, path, externalFiles);
  Graph graph = unifySizes(onnx::importedWithSizes(model, path, options));
  for (const Value input : graph.nodesOf(Op::Input)) {
    const auto port = std::ranges::find(model.body.inputs, input->name, &onnx::Port::name);
    for (size_t axis = 0; port->shape && axis < input->rank(); ++axis)
      if (const std::optional<std::string> name = (*port->shape)[axis].asSize())
        declaredSizes.emplace(*name, input->shape[axis]);
  }
  return graph;
}

std::vector<Value> applyOnnx(std::string_view bytes, const std::filesystem::path& path,
                             const std::vector<Value>& arguments, const std::string& prefix,
                             const std::vector<std::string>& cuts,
                             std::vector<std::string>& externalFiles) {
  const onnx::Model model = onnx::checkedModel(bytes, path, externalFiles);
  const ImportOptions options{.cuts = cuts};
  onnx::Signature signature = onnx::signatureOf(model.body, options);
  if (arguments.size() != signature.inputs.size() || arguments.empty())
    fail("{} takes {} inputs, but got {}", path.string(), signature.inputs.size(),
         arguments.size());
  Graph& graph = *arguments[0]->graph;
  bool isForOneSample = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    onnx::Port& port = signature.inputs[i];
    Shape shape = arguments[i]->shape;
    if (port.shape && onnx::startsWithOne(*port.shape) && isBatched(shape)) {
      shape[0] = 1;
      isForOneSample = true;
    }
    const auto fits = [](const Extent& declared, const Extent& given) {
      return !declared.isFixed() || declared == given;
    };
    if (port.type != arguments[i]->dtype ||
        (port.shape && !std::ranges::equal(*port.shape, shape, fits)))
      fail("the input {:?} of {} is {}{}, but got {}{}", port.name, path.string(),
           nameOf(onnx::typeOf(port)), port.shape ? toString(*port.shape) : "",
           nameOf(arguments[i]->dtype), toString(arguments[i]->shape));
    port.shape = shape;
  }
  const Graph body = onnx::imported(model, path, signature, options, prefix, isForOneSample);
  std::vector<Value> outputs;
  for (const Result& result : inlineGraph(graph, body, arguments)) {
    if (result.role == Result::Role::Output)
      outputs.push_back(result.value);
    else
      graph.results.push_back(result);
  }
  return outputs;
}

} // namespace nnc
