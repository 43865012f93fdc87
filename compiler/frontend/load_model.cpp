#include "frontend/load_model.h"

#include "frontend/net/apply.h"
#include "frontend/net/ast_printer.h"
#include "frontend/net/library.h"
#include "frontend/net/parser.h"
#include "frontend/net/read_net.h"
#include "frontend/net/upstream.h"
#include "frontend/onnx/import.h"
#include "graph/parser.h"
#include "graph/verifier.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace nnc {
namespace {

namespace fs = std::filesystem;
using Role = Result::Role;

/// Printed IR may hold weights.
constexpr size_t kMaxGraphMebibytes = 1024;

std::string extensionOf(const fs::path& path) {
  return llvm::StringRef(path.extension().string()).lower();
}

bool replacesLoss(const ModelOptions& options) {
  return !options.loss.empty() || !options.cut.empty();
}

/// "batch,3,224,224", "[1, 3, 224, 224]" or "1x3x224x224"; empty if it is none of these.
Shape parseDimensions(llvm::StringRef text) {
  Shape shape;
  for (const llvm::StringRef part :
       llvm::split(text.trim("[]() "), text.contains(',') ? ',' : 'x')) {
    int64_t extent = 0;
    const bool isBatch = shape.empty() && part.trim() == "batch";
    if (!isBatch && (part.trim().getAsInteger(10, extent) || extent < 1))
      return {};
    shape.push_back(isBatch ? kBatch : extent);
  }
  return shape;
}

std::map<std::string, Shape> parseShapes(const std::vector<std::string>& options) {
  std::map<std::string, Shape> shapes;
  for (const std::string& option : options) {
    const auto [name, dimensions] = llvm::StringRef(option).rsplit('=');
    const Shape shape = parseDimensions(dimensions);
    if (name.empty() || shape.empty())
      throw ShapeOptionError(fmt::format(
          "--shape takes INPUT=DIMS, such as image=batch,3,224,224, but got '{}'", option));
    if (!shapes.emplace(name.str(), shape).second)
      throw ShapeOptionError(fmt::format("--shape is given twice for '{}'", name.str()));
  }
  return shapes;
}

Graph readPrintedGraph(const fs::path& path) {
  const Source source = readSource(path, kMaxGraphMebibytes);
  try {
    return parseGraph(source.text);
  } catch (const ParseError& error) {
    throwAt({&source, error.place, error.line}, error.what());
  }
}

std::string readOnnxFile(const fs::path& path) {
  constexpr size_t kMaxMebibytes = 2048; // Protobuf's own limit.
  std::string bytes(sizeOfFile(path, kMaxMebibytes), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    fail("cannot read {}", path.string());
  return bytes;
}

Graph readGraph(const fs::path& path, const ModelOptions& options,
                std::vector<std::string>& filesRead) {
  const auto shapes = parseShapes(options.shapes);
  const std::string extension = extensionOf(path);
  if (extension == ".onnx") {
    std::map<std::string, Extent> declaredSizes;
    const ImportOptions asked{.shapes = shapes,
                              .cuts = options.cut.empty() ? std::vector<std::string>()
                                                          : std::vector{options.cut}};
    return importOnnx(readOnnxFile(path), path, asked, filesRead, declaredSizes);
  }
  if (extension != ".net" && extension != ".nnir")
    fail("{} is not a model: its name must end in .net, .onnx or .nnir", path.string());
  if (!options.shapes.empty())
    fail("--shape is for ONNX models; {} states its own shapes", path.string());
  if (extension == ".nnir")
    return readPrintedGraph(path);
  return net::readNet(path, replacesLoss(options) ? net::FileLosses::Skip : net::FileLosses::Keep,
                      filesRead, {});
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

void cutAt(Graph& graph, const std::string& label) {
  const std::vector<Result> layers = graph.resultsOf(Role::Layer);
  const auto layer = std::ranges::find(layers, label, &Result::name);
  if (layer == layers.end()) {
    std::vector<std::string_view> labels(layers.size());
    std::ranges::transform(layers, labels.begin(), &Result::name);
    fail("cannot cut at '{}': the model has no layer with that label{}", label,
         net::suggestion(label, labels));
  }
  std::erase_if(graph.results, [](const Result& result) { return result.role == Role::Output; });
  graph.results.push_back({Role::Output, "output", layer->value});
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

} // namespace

LoadedModel loadModel(const fs::path& path, const ModelOptions& options) {
  std::vector<std::string> filesRead;
  Graph graph = readGraph(path, options, filesRead);
  if (replacesLoss(options))
    dropLoss(graph);
  if (!options.cut.empty() && extensionOf(path) != ".onnx")
    cutAt(graph, options.cut);
  if (!options.loss.empty())
    applyLossOption(graph, options.loss);
  dropUnusedStatistics(graph);
  if (graph.results.empty())
    fail("{} has no output", path.string());
  if (const std::optional<Violation> violation = findViolation(graph))
    fail("{}: {}", path.string(), violation->message);
  return {std::move(graph), std::move(filesRead)};
}

std::string printSyntaxTree(const fs::path& path) {
  if (extensionOf(path) != ".net")
    fail("only a .net file has a syntax tree, and {} is not one", path.string());
  const Source source = readSource(path);
  return net::toString(net::parseFile(source));
}

} // namespace nnc
