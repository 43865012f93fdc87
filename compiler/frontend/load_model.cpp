#include "frontend/load_model.h"

#include "frontend/input_options.h"
#include "frontend/net/apply.h"
#include "frontend/net/ast_printer.h"
#include "frontend/net/library.h"
#include "frontend/net/parser.h"
#include "frontend/net/read_net.h"
#include "frontend/net/upstream.h"
#include "frontend/onnx/import.h"
#include "graph/parser.h"
#include "graph/sizes.h"
#include "graph/verifier.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <set>

namespace nnc {
namespace {

namespace fs = std::filesystem;
using Role = Result::Role;

enum class Format { Net, Onnx, Printed };

Format formatOf(const fs::path& path) {
  const std::string extension = llvm::StringRef(path.extension().string()).lower();
  if (extension != ".net" && extension != ".onnx" && extension != ".nnir")
    fail("{} is not a model: its name must end in .net, .onnx or .nnir", path.string());
  return extension == ".net" ? Format::Net : extension == ".onnx" ? Format::Onnx : Format::Printed;
}

size_t maxMebibytesOf(Format format) {
  constexpr size_t kProtobufsLimit = 2048;
  constexpr size_t kWithWeightsAsText = 1024;
  if (format == Format::Net)
    return kMaxNetMebibytes;
  return format == Format::Onnx ? kProtobufsLimit : kWithWeightsAsText;
}

bool replacesLoss(const ModelOptions& options) {
  return !options.loss.empty() || !options.cuts.empty();
}

ImportOptions parseOptions(const ModelOptions& options) {
  for (const std::string& cut : options.cuts)
    if (std::ranges::count(options.cuts, cut) > 1)
      throw MalformedOption(fmt::format("--cut is given twice for '{}'", cut));
  return {parseShapes(options.shapes), parseConstants(options.constants), options.cuts,
          options.boundedSizes, options.fixSizes};
}

Graph readPrintedGraph(const Source& source) {
  try {
    return parseGraph(source.text);
  } catch (const ParseError& error) {
    throwAt({&source, error.place, error.line}, error.what());
  }
}

Graph readNet(const Source& source, const ModelOptions& options,
              std::vector<std::string>& filesRead) {
  const auto applyModel = [&](const fs::path& path, const std::vector<Value>& arguments,
                              const std::string& prefix, const std::vector<std::string>& cuts) {
    filesRead.push_back(path.string());
    return applyOnnx(readBytes(path, maxMebibytesOf(Format::Onnx)), path, arguments, prefix, cuts,
                     filesRead);
  };
  return net::readNet(source, replacesLoss(options) ? net::FileLosses::Skip : net::FileLosses::Keep,
                      filesRead, applyModel);
}

/// Also what is measured on the loss's labels.
void dropLoss(Graph& graph) {
  std::erase_if(graph.results, [](const Result& result) {
    Value source = result.value;
    while (source->op == Op::Reshape)
      source = source->operands[0];
    return result.role == Role::Loss || (result.role == Role::Probe && source->op == Op::Label);
  });
}

void applyLossOption(Graph& graph, const std::string& loss) {
  try {
    applyLoss(graph, loss);
  } catch (const SourceError& error) {
    throw LossOptionError(error.what());
  }
}

/// A single output is called "output", as a net's own is. Several keep their labels.
void cutAt(Graph& graph, const std::vector<std::string>& cuts) {
  const std::vector<Result> layers = graph.resultsOf(Role::Layer);
  std::erase_if(graph.results, [](const Result& result) { return result.role == Role::Output; });
  for (const std::string& label : cuts) {
    const auto layer = std::ranges::find(layers, label, &Result::name);
    if (layer == layers.end()) {
      std::vector<std::string_view> labels(layers.size());
      std::ranges::transform(layers, labels.begin(), &Result::name);
      fail("cannot cut at '{}': the model has no layer with that label{}", label,
           net::suggestion(label, labels));
    }
    graph.results.push_back({Role::Output, cuts.size() == 1 ? "output" : label, layer->value});
  }
}

/// Training must not keep up statistics of layers that no output depends on.
void dropUnusedStatistics(Graph& graph) {
  std::set<std::string_view> parameters;
  for (const Value parameter : parametersUpstreamOf(graph, graph.resultsOf(Role::Output)))
    parameters.insert(parameter->name);
  std::erase_if(graph.results, [&](const Result& result) {
    return (result.role == Role::Update || result.role == Role::Probe) &&
           !parameters.contains(result.name);
  });
}

void unifySizesOf(LoadedModel& model) {
  if (model.graph.conditions.empty())
    return;
  Graph unified = unifySizes(model.graph);
  const std::vector<Value> inputs = unified.nodesOf(Op::Input);
  for (size_t i = 0; const Value declared : model.graph.nodesOf(Op::Input)) {
    for (size_t axis = 0; axis < declared->rank(); ++axis)
      if (const std::optional<std::string> size = declared->shape[axis].asSize())
        model.declaredSizes.emplace(*size, inputs[i]->shape[axis]);
    ++i;
  }
  model.graph = std::move(unified);
}

/// The importer applies these options while it reads, and the other formats get them here.
LoadedModel readText(ModelFile file, const ModelOptions& options, const ImportOptions& parsed) {
  if (!parsed.shapes.empty())
    fail("--shape is for ONNX models; {} states its own shapes", file.path.string());
  const Source source = sourceOf(file.path, std::move(file.bytes));
  LoadedModel model;
  model.graph = formatOf(file.path) == Format::Net ? readNet(source, options, model.filesRead)
                                                   : readPrintedGraph(source);
  if (!parsed.constants.empty())
    model.graph = withConstantInputs(model.graph, parsed.constants);
  if (replacesLoss(options))
    dropLoss(model.graph);
  if (!parsed.cuts.empty())
    cutAt(model.graph, parsed.cuts);
  unifySizesOf(model);
  return model;
}

} // namespace

bool isOnnx(const fs::path& path) {
  return formatOf(path) == Format::Onnx;
}

LoadedModel loadModel(ModelFile file, const ModelOptions& options) {
  const fs::path path = file.path;
  const ImportOptions parsed = parseOptions(options);
  LoadedModel model;
  if (formatOf(path) == Format::Onnx)
    model.graph = importOnnx(file.bytes, path, parsed, model.filesRead, model.declaredSizes);
  else
    model = readText(std::move(file), options, parsed);
  if (!options.loss.empty())
    applyLossOption(model.graph, options.loss);
  dropUnusedStatistics(model.graph);
  if (model.graph.results.empty())
    fail("{} has no output", path.string());
  if (const std::optional<Violation> violation = findViolation(model.graph))
    fail("{}: {}", path.string(), violation->message);
  return model;
}

LoadedModel loadModel(const fs::path& path, const ModelOptions& options) {
  parseOptions(options); // A wrong call is reported before a missing file.
  return loadModel(ModelFile{path, readBytes(path, maxMebibytesOf(formatOf(path)))}, options);
}

std::string printSyntaxTree(const fs::path& path) {
  if (formatOf(path) != Format::Net)
    fail("only a .net file has a syntax tree, and {} is not one", path.string());
  const Source source = readSource(path);
  return net::toString(net::parseFile(source));
}

} // namespace nnc
