#include "data/dataset.h"
#include "data/npy.h"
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
#include <numeric>

namespace nnc::test {
namespace {

constexpr Option kInput{"--input", "FILE", "one for each input, in order", true};
constexpr Option kSet{"--set", "NAME=X,Y,...", "the elements of an input, label or parameter",
                      true};
constexpr Option kOutput{"-o", "FILE.npy", "one for each result; without it they are printed",
                         true};
constexpr Option kPrint{"--print", "", "print the graph as it was read, and run nothing"};
constexpr Option kStep{"--train", "", "give the results of a training step"};

/// Describes one sample of `node`, which must outlive the description.
nnc_tensor describe(Value node) {
  static std::deque<Dims> shapes;
  const Dims& shape = shapes.emplace_back(dimsAt(node->shape, {}));
  const size_t skipped = isBatched(node->shape) ? 1 : 0;
  return {.name = node->name.c_str(),
          .shape = shape.data() + skipped,
          .size = static_cast<size_t>(elementCount(shape)),
          .rank = static_cast<int32_t>(node->rank() - skipped)};
}

void readWeights(const Graph& model, const std::string& path, NamedElements& sources) {
  std::vector<nnc_parameter> parameters;
  size_t size = 0;
  for (const Value node : model.nodesOf(Op::Param)) {
    parameters.push_back({.tensor = describe(node), .offset = size});
    size += parameters.back().tensor.size;
  }
  const runtime::Parameters file = runtime::readParameters({.version = NNC_ABI_VERSION,
                                                            .name = model.name.c_str(),
                                                            .parameter_count = parameters.size(),
                                                            .parameters = parameters.data(),
                                                            .parameters_size = size},
                                                           path);
  for (const nnc_parameter& parameter : parameters) {
    const float* first = file.block.floats() + parameter.offset;
    sources[parameter.tensor.name].assign(first, first + parameter.tensor.size);
  }
}

void readInputs(const Graph& model, const std::vector<std::string>& paths, NamedElements& sources) {
  std::vector<nnc_tensor> inputs;
  for (const Value node : model.nodesOf(Op::Input))
    inputs.push_back(describe(node));
  const data::Dataset dataset({.inputs = inputs, .paths = paths});
  std::vector<size_t> samples(dataset.size());
  std::iota(samples.begin(), samples.end(), size_t{0});
  data::Batch batch;
  dataset.read(samples, batch);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto* first = static_cast<const float*>(batch.tensors()[i]);
    sources[inputs[i].name].assign(first, first + inputs[i].size * samples.size());
  }
}

NamedElements readSources(const Graph& model, const Arguments& arguments) {
  NamedElements sources;
  if (const auto path = arguments.text(kWeights))
    readWeights(model, *path, sources);
  if (arguments.has(kInput))
    readInputs(model, arguments.all(kInput), sources);
  for (const std::string& assignment : arguments.all(kSet)) {
    const size_t equals = assignment.find('=');
    Elements& elements = sources[assignment.substr(0, equals)] = {};
    for (const std::string& number : splitAtCommas(assignment.substr(equals + 1)))
      elements.push_back(std::stold(number));
  }
  return sources;
}

int64_t sampleCount(const Graph& model, const NamedElements& sources) {
  for (const Value input : model.nodesOf(Op::Input))
    if (isBatched(input->shape) && sources.contains(input->name))
      return std::ssize(sources.at(input->name)) / elementCount(dimsAt(input->shape, {}));
  return 1;
}

void writeNpy(const std::string& path, const Dims& shape, const Elements& elements) {
  const std::vector<float> floats(elements.begin(), elements.end());
  writeFile(path, data::npyHeader(shape).append(reinterpret_cast<const char*>(floats.data()),
                                                floats.size() * sizeof(float)));
}

void run(const Arguments& arguments) {
  const Graph model = loadModel(arguments);
  if (arguments.has(kPrint)) {
    print(std::cout, model);
    return;
  }
  const Graph graph =
      arguments.has(kStep) ? differentiate(forTraining(model)) : forInference(model);
  const std::vector<std::string> paths = arguments.all(kOutput);
  if (!paths.empty() && paths.size() != graph.results.size())
    failUsage("give -o once for each of the {} results", graph.results.size());

  const NamedElements sources = readSources(model, arguments);
  const int64_t count = sampleCount(model, sources);
  const std::vector<Elements> results = interpret(graph, sources, {count});
  for (size_t i = 0; i < results.size(); ++i) {
    const Dims shape = dimsAt(graph.results[i].value->shape, {count});
    if (paths.empty())
      fmt::print("{} {}: {:.{}g}\n", graph.results[i].name, toString(shape),
                 fmt::join(results[i], " "), isFloat(graph.results[i].value->dtype) ? 10 : 20);
    else
      writeNpy(paths[i], shape, results[i]);
  }
}

} // namespace
} // namespace nnc::test

int main(int argc, char** argv) {
  using namespace nnc;
  using namespace nnc::test;
  return runTool({"nnc-interpret", "MODEL [options]", "Runs a model on the float64 interpreter.",
                  withModelOptions({kWeights, kInput, kSet, kOutput, kStep, kPrint}), run},
                 argc, argv);
}
