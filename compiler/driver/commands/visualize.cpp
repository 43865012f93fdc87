#include "data/dataset.h"
#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/pictures/deconvnet.h"
#include "driver/pictures/layer_bands.h"
#include "driver/report.h"
#include "driver/signature.h"
#include "driver/weights.h"
#include "graph/rewrite.h"
#include "runtime/executor.h"

#include <fmt/format.h>
#include <nnc/nnc.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace nnc {
namespace {

constexpr Option kLayer{"--layer", "LABEL", "the layer to draw"};
constexpr Option kInput{"--input", "FILE", "also draw what the layer sees in this sample", true};
constexpr Option kOutput{"-o", "OUT.png", "the picture"};

constexpr size_t kProjections = 8;
/// As a fraction of a projection's largest magnitude.
constexpr double kNegligible = 1e-4;
constexpr int64_t kBandGap = 12;

Value layerLabelled(const Graph& model, const std::string& label) {
  std::vector<std::string> labels;
  for (const Result& layer : model.resultsOf(Result::Role::Layer)) {
    if (layer.name == label)
      return layer.value;
    labels.push_back(printable(layer.name));
  }
  if (labels.empty())
    fail("there is no layer '{}': the model's layers have no labels", label);
  fail("there is no layer '{}'; the layers are {}", label, fmt::join(labels, ", "));
}

/// Without the batch axis, which an ONNX model may have fixed at 1.
Shape sampleShapeOf(Shape shape) {
  if (isBatched(shape) || (shape.size() > 1 && shape[0] == 1))
    shape.erase(shape.begin());
  return shape.empty() ? Shape{1} : shape;
}

/// Where a layer keeps its filters.
struct Filters {
  std::string parameter;
  /// With an axis for the filters first.
  Shape shape;
  /// Whether the parameter is a matrix with a filter in each column.
  bool areColumns = false;
};

/// The shape that a layer's input had before it was flattened to `size` values.
Shape unflattened(std::span<const Value> layer, int64_t size) {
  for (const Value node : layer)
    for (Value operand : node->operands) {
      while (operand->op == Op::Reshape)
        operand = operand->operands[0];
      if (operand->op != Op::Param && std::ranges::count(layer, operand) == 0 &&
          elementCount(operand->shape) == size)
        return sampleShapeOf(operand->shape);
    }
  return {size};
}

Filters filtersOf(std::span<const Value> layer, Value reader, size_t operand) {
  const Value weight = reader->operands[operand];
  if (weight->rank() > 2)
    return {weight->name, weight->shape};
  const bool areColumns =
      reader->op == Op::Contract && dependsOn({reader->maps[operand][0]}, reader->rank());
  Shape shape = unflattened(layer, weight->shape[areColumns ? 0 : 1]);
  shape.insert(shape.begin(), weight->shape[areColumns ? 1 : 0]);
  return {weight->name, shape, areColumns};
}

/// The first parameter of several axes that the layer itself reads.
std::optional<Filters> findFilters(const Graph& graph, const std::string& label) {
  const auto isOwnParameter = [&](Value node) {
    return node->op == Op::Param && node->name.substr(0, node->name.rfind('.')) == label;
  };
  std::vector<Value> layer = graph.nodes();
  std::erase_if(layer, [&](Value node) {
    return node->origin.label != label && std::ranges::none_of(node->operands, isOwnParameter);
  });
  for (const Value node : layer)
    for (size_t i = 0; i < node->operands.size(); ++i)
      if (node->operands[i]->op == Op::Param && node->operands[i]->rank() > 1)
        return filtersOf(layer, node, i);
  return std::nullopt;
}

/// With a filter in each row.
std::vector<float> readFilters(const Filters& filters, const Signature& signature,
                               const float* block) {
  const auto info = std::ranges::find(signature.parameters, filters.parameter,
                                      [](const ParameterInfo& p) { return p.tensor.name; });
  const float* stored = block + info->offset;
  const int64_t count = filters.shape[0];
  const int64_t size = elementCount(filters.shape) / count;
  std::vector<float> values(count * size);
  for (int64_t i = 0; i < count * size; ++i)
    values[i] = stored[filters.areColumns ? i % size * count + i / size : i];
  return values;
}

/// The bands from top to bottom, and the text that explains them.
struct Sheet {
  void add(Band band, std::string_view what, int64_t count, const Shape& each) {
    legend += fmt::format("{}: {}{}, each {}\n", what,
                          band.tiles < count ? fmt::format("the first {} of ", band.tiles) : "",
                          count, toString(each.empty() ? Shape{1} : each));
    bands.push_back(std::move(band.picture));
  }

  std::vector<Picture> bands;
  std::string legend;
};

/// Fast convolutions leave rounding errors where the exact result is zero, which would hide the
/// bounds of the receptive field.
void zeroNegligible(std::vector<float>& values) {
  const double least =
      kNegligible * Shading::aroundZero({{std::ssize(values)}, values.data()}).white;
  std::ranges::replace_if(values, [&](float value) { return std::abs(value) < least; }, 0.0F);
}

/// Runs a compiled deconvnet on the first sample of the --input files.
class Projector {
public:
  Projector(const Arguments& arguments, const Signature& signature, const nnc_model& model,
            const runtime::Parameters& parameters)
      : pool_(threadCount(arguments)),
        packed_(runtime::pack(model, parameters.block.floats(), pool_.get())),
        session_(model, packed_.data(), pool_.get()),
        inputShape_(sampleShapeOf(signature.inputs[0].shape)),
        layerShape_(sampleShapeOf(signature.outputs[0].shape)),
        features_(elementCount(layerShape_)) {
    const data::Dataset data({.inputs = {model.inputs, model.input_count - 1},
                              .paths = arguments.all(kInput),
                              .names = namesIn(parameters.metadata)});
    data.read(std::array{size_t{0}}, sample_);
    origin_ = printable(data.origin(0));
    project(0); // For the features, which do not depend on the seed.
  }

  TensorView input() const { return {inputShape_, static_cast<float*>(sample_.tensors()[0])}; }
  TensorView features() const { return {layerShape_, features_.data()}; }

  /// Of the one activation at this offset in the features.
  std::vector<float> project(int64_t activation) {
    std::vector<float> seed(features_.size());
    seed[activation] = 1;
    std::vector<const float*> inputs;
    for (const void* tensor : sample_.tensors())
      inputs.push_back(static_cast<const float*>(tensor));
    inputs.push_back(seed.data());
    std::vector<float> projection(elementCount(inputShape_));
    session_.infer(1, inputs.data(), std::array{features_.data(), projection.data()}.data());
    if (!runtime::allFinite(input().values()) || !runtime::allFinite(features_) ||
        !runtime::allFinite(projection))
      fail("{} gives values that are not finite, which cannot be drawn", origin_);
    zeroNegligible(projection);
    return projection;
  }

private:
  Pool pool_;
  runtime::Buffer packed_;
  Session session_;
  Shape inputShape_;
  Shape layerShape_;
  std::vector<float> features_;
  data::Batch sample_;
  std::string origin_;
};

void addResponses(Sheet& sheet, Projector& projector) {
  const TensorView features = projector.features();
  sheet.add(drawFeatureMaps(features), "feature maps", features.shape[0], features[0].shape);

  const std::vector<int64_t> strongest = strongestActivations(features, kProjections);
  std::vector<float> projections;
  std::string list;
  for (const int64_t offset : strongest) {
    std::ranges::copy(projector.project(offset), std::back_inserter(projections));
    list += fmt::format("  activation [{}] = {:.4g}\n",
                        fmt::join(positionOf(offset, features.shape), ", "), features.data[offset]);
  }
  const TensorView input = projector.input();
  Shape shape = input.shape;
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
  std::vector<std::string> inputs = modelFiles(arguments);
  std::ranges::copy(arguments.all(kInput), std::back_inserter(inputs));
  refuseOverwriting(arguments.all(kOutput), inputs);
  requireWeights(arguments, signature);
}

/// Lets the weights file hold the rest of the model's parameters too.
void allowOtherParameters(Signature& signature, const Graph& model) {
  signature.unused.clear();
  for (const Value parameter : model.nodesOf(Op::Param))
    if (std::ranges::none_of(signature.parameters, [&](const ParameterInfo& info) {
          return info.tensor.name == parameter->name;
        }))
      signature.unused.push_back(parameter->name);
}

void visualize(const Arguments& arguments) {
  const std::string label = arguments.required(kLayer);
  const std::string path = arguments.required(kOutput);
  if (!path.ends_with(".png"))
    failUsage("the picture is a PNG file, so its name must end in .png, unlike '{}'", path);
  const CompileOptions options = compileOptions(arguments);
  const Graph model = loadModel(arguments);
  const Value layer = layerLabelled(model, label);
  const Graph upToLayer = pruned(model, {{.name = "output", .value = layer}});
  const std::optional<Filters> filters = findFilters(upToLayer, label);
  if (!filters && !arguments.has(kInput))
    fail("the layer '{}' has no filters of its own; give --input to draw its feature maps", label);
  checkCall(arguments, signatureOf(upToLayer));

  ModelPlan plan =
      arguments.has(kInput) ? planModel(deconvnet(layer), options) : planModel(upToLayer, options);
  allowOtherParameters(plan.signature, model);
  const JitModel jit = loadIntoJit(plan, options.machine);
  const runtime::Parameters parameters = loadParameters(arguments, *jit.descriptor());

  Sheet sheet;
  if (filters) {
    const std::vector<float> values =
        readFilters(*filters, plan.signature, parameters.block.floats());
    const TensorView all{filters->shape, values.data()};
    sheet.add(drawFilters(all), "filters", all.shape[0], all[0].shape);
  }
  if (arguments.has(kInput)) {
    Projector projector(arguments, plan.signature, *jit.descriptor(), parameters);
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
