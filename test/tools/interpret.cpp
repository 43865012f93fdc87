#include "compile/bounds.h"
#include "compile/description.h"
#include "data/npy.h"
#include "driver/data_shapes.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "graph/printer.h"
#include "passes/differentiate.h"
#include "passes/specialize.h"
#include "runtime/weights_file.h"
#include "tool.h"

#include <fmt/format.h>

#include <deque>
#include <iostream>

namespace nnc::test {
namespace {

constexpr Option kInput{"--input", "FILE", "one for each input, in order", true};
constexpr Option kOutput{"-o", "FILE.npy", "one for each result; without it they are printed",
                         true};
constexpr Option kPrint{"--print", "", "print the graph as it was read, and run nothing"};
constexpr Option kStep{"--train", "", "give the results of a training step"};

/// The inputs and parameters of any graph, whether or not a caller could give them.
Signature sourcesOf(const Graph& model) {
  Signature signature{.bounds = model.sizes};
  for (const Value node : model.nodesOf(Op::Input))
    signature.inputs.push_back(TensorInfo::of(node->name, node));
  for (const Value node : model.nodesOf(Op::Param)) {
    signature.parameters.push_back(
        {.tensor = TensorInfo::of(node->name, node), .offset = signature.parametersSize});
    signature.parametersSize += signature.parameters.back().tensor.sampleSize();
  }
  return signature;
}

void readWeights(const Graph& model, const std::string& path, NamedElements& sources) {
  Signature signature = sourcesOf(model);
  signature.inputs.clear();
  const Description description(model.name, signature, {});
  const runtime::Parameters file = runtime::readParameters(description.model(), path);
  for (const nnc_parameter& parameter : runtime::parametersOf(description.model())) {
    const float* first = file.block.floats() + parameter.offset;
    sources[parameter.tensor.name].assign(first, first + parameter.tensor.size);
  }
}

/// Returns the sizes that the files have.
Sizes readInputs(const Graph& model, const std::vector<std::string>& paths,
                 NamedElements& sources) {
  const Signature signature = sourcesOf(model);
  if (paths.size() != signature.inputs.size())
    failUsage("give --input once for each of the {} inputs", signature.inputs.size());
  const WholeInputs whole = readWholeInputs(signature, {.paths = paths});
  for (size_t i = 0; i < paths.size(); ++i) {
    const auto& [name, shape, dtype, isRepeated] = signature.inputs[i];
    const std::span bytes(static_cast<const std::byte*>(whole.inputs[i].tensors().front()),
                          elementCount(dimsAt(shape, whole.sizes)) * bytesOf(dtype));
    sources[name] = Literal::ofBytes(dtype, bytes).numbers();
  }
  return whole.sizes;
}

void readAssignments(const Arguments& arguments, NamedElements& sources) {
  for (const std::string& assignment : arguments.all(kSet)) {
    const size_t equals = assignment.find('=');
    Elements& elements = sources[assignment.substr(0, equals)] = {};
    for (const std::string& number : splitAtCommas(assignment.substr(equals + 1)))
      elements.push_back(std::stold(number));
  }
}

int64_t sampleCount(const Graph& model, const Sizes& sizes, const NamedElements& sources) {
  for (const TensorInfo& input : sourcesOf(model).inputs)
    if (input.batchAxis() && sources.contains(input.name))
      return std::ssize(sources.at(input.name)) / input.sampleSize(sizes);
  return 1;
}

void writeNpy(const std::string& path, const Dims& dims, const Literal& elements) {
  writeFile(path, data::npyHeader(dims, codeOf(elements.dtype()))
                      .append(reinterpret_cast<const char*>(elements.bytes().data()),
                              elements.bytes().size()));
}

void run(const Arguments& arguments) {
  ModelOptions options = modelOptions(arguments);
  options.constants.clear(); // Here --set gives elements, and leaves the graph as it is.
  const LoadedModel loaded = loadModel(arguments, options);
  const Graph& model = loaded.graph;
  if (arguments.has(kPrint)) {
    print(std::cout, model);
    return;
  }
  const Graph graph =
      arguments.has(kStep) ? differentiate(forTraining(model)) : forInference(model);
  const std::vector<std::string> paths = arguments.all(kOutput);
  if (!paths.empty() && paths.size() != graph.results.size())
    failUsage("give -o once for each of the {} results", graph.results.size());

  NamedElements sources;
  if (const auto path = arguments.text(kWeights))
    readWeights(model, *path, sources);
  Sizes sizes = arguments.has(kInput) ? readInputs(model, arguments.all(kInput), sources)
                                      : chosenSizes(arguments, loaded);
  if (!arguments.has(kInput))
    requireBounds(model);
  readAssignments(arguments, sources);
  sizes.batch = sampleCount(model, sizes, sources);
  if (!takesSizes(graph, sizes))
    fail("the model's layers cannot take these sizes");

  const std::vector<Elements> results = interpret(graph, sources, sizes);
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [role, name, value] = graph.results[i];
    const Dims dims = dimsAt(value->shape, sizes);
    if (!paths.empty())
      writeNpy(paths[i], dims, Literal(value->dtype, results[i]));
    else if (isFloat(value->dtype))
      fmt::print("{} {}: {:.10g}\n", name, toString(dims), fmt::join(results[i], " "));
    else
      fmt::print("{} {}: {:.0f}\n", name, toString(dims), fmt::join(results[i], " "));
  }
}

} // namespace
} // namespace nnc::test

int main(int argc, char** argv) {
  using namespace nnc;
  using namespace nnc::test;
  return runTool({"nnc-interpret", "MODEL [options]",
                  "Runs a model on the float64 interpreter. --set gives the elements of any input, "
                  "label or parameter.",
                  withModelOptions({kWeights, kInput, kSize, kOutput, kStep, kPrint}), run},
                 argc, argv);
}
