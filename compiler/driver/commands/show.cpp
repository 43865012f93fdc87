#include "driver/commands/commands.h"
#include "driver/external_tool.h"
#include "driver/int8_options.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/pictures/diagram.h"
#include "driver/report.h"
#include "graph/access.h"

#include <llvm/Support/JSON.h>

#include <iostream>

namespace nnc {
namespace {

constexpr Option kPicture{"-o", "GRAPH.svg", "also draw the kernels, with Graphviz"};

struct Layer {
  Origin origin;
  Shape shape;
  int64_t parameters = 0;
  /// In contractions, for one sample.
  int64_t flops = 0;
};

/// By node: whether inference computes it.
std::vector<bool> neededForInference(const Graph& model) {
  std::vector<bool> needed(model.nodes().size());
  for (const Result& output : model.resultsOf(Result::Role::Output))
    needed[output.value->id] = true;
  for (size_t id = needed.size(); id-- > 0;) {
    const Value node = model.nodes()[id];
    if (needed[id])
      for (const Value operand : std::span(node->operands).subspan(node->op == Op::IfTraining))
        needed[operand->id] = true;
  }
  return needed;
}

/// The frontends add a layer's nodes one after another. A parameter counts for its first reader.
std::vector<Layer> layersOf(const Graph& model) {
  const std::vector<bool> needed = neededForInference(model);
  std::vector<bool> counted(needed.size());
  std::vector<Layer> layers;
  for (const Value node : model.nodes()) {
    if (!needed[node->id] || node->kind() == OpKind::Source)
      continue;
    if (layers.empty() || layers.back().origin != node->origin)
      layers.push_back({node->origin});
    Layer& layer = layers.back();
    layer.shape = node->shape;
    if (node->op == Op::Contract)
      layer.flops += 2 * elementCount(plannedSample(node)) * termsInSample(node);
    for (const Value operand : node->operands) {
      if (operand->op == Op::Param && !counted[operand->id])
        layer.parameters += elementCount(plannedShape(operand));
      counted[operand->id] = true;
    }
  }
  return layers;
}

int64_t totalFlops(const std::vector<Layer>& layers) {
  int64_t total = 0;
  for (const Layer& layer : layers)
    total += layer.flops;
  return total;
}

std::string amountOrBlank(int64_t amount, std::string_view unit) {
  return amount == 0 ? "" : withUnit(static_cast<double>(amount), unit);
}

std::string typeOf(const TensorInfo& tensor) {
  return fmt::format("{}{}", tensor.dtype == DType::F32 ? "" : nameOf(tensor.dtype),
                     toString(tensor.shape));
}

void printLayers(const Signature& signature, const std::vector<Layer>& layers) {
  Table table({{"layer"}, {"shape"}, {"parameters", true}, {"work", true}});
  for (const TensorInfo& input : signature.inputs)
    table.add({describe(Origin{input.name, "input"}), typeOf(input)});
  for (const Layer& layer : layers)
    table.add({describe(layer.origin), toString(layer.shape),
               layer.parameters == 0 ? "" : std::to_string(layer.parameters),
               amountOrBlank(layer.flops, "FLOP")});
  for (const TensorInfo& output : signature.outputs)
    table.add({describe(Origin{output.name, "output"}), typeOf(output)});
  table.print(std::cout);
}

void printKernels(const loops::Program& program, const Sizes& bounds) {
  Table table({{"kernel", true}, {"writes"}, {"work", true}, {"layers"}});
  for (size_t i = 0; const loops::Call& call : program.calls)
    table.add({std::to_string(i++), toString(call.shape),
               amountOrBlank(call.flops.range(bounds).high, "FLOP"), describe(call.layers)});
  table.print(std::cout);
}

void printAsText(const ModelPlan& plan, const std::vector<Layer>& layers) {
  const auto bytes = [](int64_t count) { return withUnit(static_cast<double>(count), "B"); };
  printLayers(plan.signature, layers);
  std::cout << '\n';
  printKernels(plan.infer->best(), plan.signature.bounds);
  std::cout << fmt::format("\nparameters  {}, of which {} are trainable\n"
                           "work        {} for each sample\n"
                           "weights     {}, packed\n"
                           "workspace   {} at batch {}, and {} for each thread\n",
                           plan.signature.parametersSize, plan.signature.trainableSize,
                           withUnit(static_cast<double>(totalFlops(layers)), "FLOP"),
                           bytes(plan.packedBytes), bytes(plan.infer->fixedBytes()),
                           plan.infer->batch(), bytes(plan.infer->scratchBytes()));
  if (plan.signature.stateBytes > 0)
    std::cout << fmt::format("state       {} for each stream\n", bytes(plan.signature.stateBytes));
  if (const std::optional<Streaming>& streaming = plan.signature.streaming)
    std::cout << fmt::format("stream      step {}, delay {}\n", streaming->step, streaming->delay);
  for (const auto& [size, bound] : plan.signature.bounds.others)
    std::cout << fmt::format("size        {} up to {}, which these figures assume\n",
                             printable(size), bound);
}

void printAsJson(const ModelPlan& plan, const std::vector<Layer>& layers) {
  namespace json = llvm::json;
  const loops::Program& program = plan.infer->best();
  json::Array layerRows;
  for (const Layer& layer : layers)
    layerRows.push_back(json::Object{{"layer", jsonText(describe(layer.origin))},
                                     {"shape", dimsAtBounds(layer.shape, plan.signature.bounds)},
                                     {"parameters", layer.parameters},
                                     {"flops", layer.flops}});
  json::Array kernelRows;
  for (const loops::Call& call : program.calls)
    kernelRows.push_back(toJson(call, plan.signature.bounds));
  printJson(json::Object{{"layers", std::move(layerRows)},
                         {"kernels", std::move(kernelRows)},
                         {"parameters", plan.signature.parametersSize},
                         {"trainable_parameters", plan.signature.trainableSize},
                         {"flops", totalFlops(layers)},
                         {"packed_bytes", plan.packedBytes},
                         {"workspace_bytes", plan.infer->fixedBytes()},
                         {"scratch_bytes", plan.infer->scratchBytes()}});
}

void show(const Arguments& arguments) {
  const std::optional<std::string> picture = arguments.text(kPicture);
  if (picture)
    requireExtension(kPicture.flag, *picture, ".svg");
  auto [model, filesRead, declaredSizes] = loadModelWithFiles(arguments, {}, SizesFrom::Options);
  checkFiles(arguments.all(kPicture), filesRead, Streams::Allow);

  const CompileOptions options = compileOptions(arguments, model.sizes.batch);
  const std::vector<Layer> layers = layersOf(model);
  quantizeIfAsked(arguments, model);
  const ModelPlan plan = planModel(model, options);
  if (picture)
    writeFile(*picture,
              convertWith("dot", {"-Tsvg"},
                          drawKernels(fusedGraph(model, options), plan.infer->best()), ".dot"));
  if (arguments.has(kJson))
    printAsJson(plan, layers);
  else
    printAsText(plan, layers);
}

} // namespace

Command showCommand() {
  return {"show", "MODEL [-o GRAPH.svg] [options]",
          "list shapes, parameters, work, memory, and what was fused",
          withModelOptions(withDeviceOptions(
              {kPicture, kBatchSize, kState, kStream, kTarget, kCpu, kJson, kWeights, kCalibrate})),
          show};
}

} // namespace nnc
