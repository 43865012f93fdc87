#include "compile/bounds.h"
#include "compile/signature.h"
#include "data/dataset.h"
#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/pictures/deconvnet.h"
#include "driver/pictures/filters.h"
#include "driver/pictures/layer_bands.h"
#include "driver/pictures/projector.h"
#include "driver/weights.h"
#include "graph/rewrite.h"
#include "graph/sizes.h"

#include <fmt/format.h>
#include <nnc/nnc.hpp>

#include <iostream>
#include <set>

namespace nnc {
namespace {

constexpr Option kLayer{"--layer", "LABEL", "the layer to draw"};
constexpr Option kInput{"--input", "FILE", "also draw what the layer sees in this sample", true};
constexpr Option kOutput{"-o", "OUT.png", "the picture"};

constexpr size_t kProjections = 8;
constexpr int64_t kBandGap = 12;

Value layerLabelled(const Graph& model, const std::string& label) {
  std::vector<std::string> labels;
  for (const Result& layer : model.resultsOf(Result::Role::Layer)) {
    if (layer.name == label)
      return layer.value;
    labels.push_back(layer.name);
  }
  if (labels.empty())
    fail("there is no layer '{}': the model's layers have no labels", label);
  fail("there is no layer '{}'; the layers are {}", label, fmt::join(labels, ", "));
}

/// The bands from top to bottom, and the text that explains them.
struct Sheet {
  void add(Band band, std::string_view what, int64_t count, const Dims& each) {
    legend += fmt::format("{}: {}{}, each {}\n", what,
                          band.tiles < count ? fmt::format("the first {} of ", band.tiles) : "",
                          count, toString(each.empty() ? Dims{1} : each));
    bands.push_back(std::move(band.picture));
  }

  std::vector<Picture> bands;
  std::string legend;
};

void addResponses(Sheet& sheet, Projector& projector) {
  const TensorView features = projector.features();
  sheet.add(drawFeatureMaps(features), "feature maps", features.shape[0], features[0].shape);

  const std::vector<int64_t> strongest = strongestActivations(features, kProjections);
  const TensorView input = projector.input();
  const size_t size = input.values().size();
  std::vector<float> projections(strongest.size() * size);
  std::string list;
  for (size_t i = 0; const int64_t offset : strongest) {
    projector.project(offset, std::span(projections).subspan(i++ * size, size));
    list += fmt::format("  activation [{}] = {:.4g}\n",
                        fmt::join(positionOf(offset, features.shape), ", "), features.data[offset]);
  }
  Dims shape = input.shape;
  shape.insert(shape.begin(), std::ssize(strongest));
  sheet.add(drawProjections(input, {shape, projections.data()}), "projections", shape[0],
            input.shape);
  sheet.legend += list;
}

void checkCall(const Arguments& arguments, const Signature& signature) {
  const size_t given = arguments.all(kInput).size();
  if (given != 0 && given != signature.inputs.size())
    failUsage("give --input once for each of the model's inputs ({}), not {} times",
              signature.inputs.size(), given);
  for (const TensorInfo& input : signature.inputs)
    if (given != 0 && input.dtype != DType::F32)
      fail("only float32 inputs can be drawn, and '{}' is {}", input.name, nameOf(input.dtype));
  requireWeights(arguments, signature);
}

/// Lets the weights file hold the rest of the model's parameters too.
void allowOtherParameters(Signature& signature, const Graph& model) {
  std::set<std::string_view> used;
  for (const ParameterInfo& info : signature.parameters)
    used.insert(info.tensor.name);
  signature.unused.clear();
  for (const Value parameter : model.nodesOf(Op::Param))
    if (!used.contains(parameter->name))
      signature.unused.push_back(parameter->name);
}

/// A picture has one size.
Graph atBounds(const Graph& model) {
  requireBounds(model);
  Extent::Replacements numbers;
  for (const auto& [size, bound] : model.sizes.others)
    numbers[size] = bound;
  return substituteSizes(model, numbers);
}

void visualize(const Arguments& arguments) {
  const std::string label = arguments.required(kLayer);
  const std::string path = arguments.required(kOutput);
  requireExtension(kOutput.flag, path, ".png");
  const CompileOptions options = compileOptions(arguments);
  const LoadedModel loaded = loadModelWithFiles(arguments, {kInput}, SizesFrom::Options);
  const Graph model = atBounds(loaded.graph);
  const Value layer = layerLabelled(model, label);
  const Graph upToLayer = pruned(model, {{.name = "output", .value = layer}});
  const std::optional<Filters> filters = findFilters(upToLayer, label);
  if (!filters && !arguments.has(kInput))
    fail("the layer '{}' has no filters of its own; give --input to draw its feature maps", label);
  checkCall(arguments, signatureOf(upToLayer));
  checkFiles({&path, 1}, loaded.filesRead, Streams::Allow);
  const Pool pool(threadCount(arguments));

  ModelPlan plan =
      arguments.has(kInput) ? planModel(deconvnet(layer), options) : planModel(upToLayer, options);
  allowOtherParameters(plan.signature, model);
  const JitModel jit = loadIntoJit(plan, options.machine);
  const nnc_model& compiled = *jit.descriptor();
  const runtime::Parameters parameters = loadParameters(arguments, compiled);

  Sheet sheet;
  if (filters) {
    std::vector<float> transposed;
    const TensorView all =
        readFilters(*filters, plan.signature, parameters.block.floats(), transposed);
    sheet.add(drawFilters(all), "filters", all.shape[0], all[0].shape);
  }
  if (arguments.has(kInput)) {
    // The last input is the seed.
    const data::Dataset data({.inputs = {compiled.inputs, compiled.input_count - 1},
                              .paths = arguments.all(kInput),
                              .names = namesOfWeights(arguments)});
    Projector projector(plan.signature, compiled, parameters.block.floats(), data, pool.get());
    addResponses(sheet, projector);
  }
  writeFile(path, arrange(sheet.bands, 1, kBandGap).toPng());
  std::cout << sheet.legend;
}

} // namespace

Command visualizeCommand() {
  return {"visualize", "MODEL --layer LABEL [--input IMAGE] -o OUT.png [options]",
          "draw a layer's filters, and what it sees in an image",
          withModelOptions({kLayer, kInput, kOutput, kWeights, kThreads}), visualize};
}

} // namespace nnc
