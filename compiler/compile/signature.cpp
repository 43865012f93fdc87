#include "compile/signature.h"

#include "compile/value_range.h"
#include "frontend/layers/dropout.h"
#include "frontend/layers/labels.h"
#include "graph/rewrite.h"
#include "graph/samples.h"
#include "graph/sizes.h"
#include "passes/specialize.h"
#include "support/error.h"

#include <nnc/abi.h>

#include <algorithm>
#include <map>
#include <set>

namespace nnc {
namespace {

std::set<std::string> parameterNames(const Graph& graph) {
  std::set<std::string> names;
  for (const Value node : graph.nodesOf(Op::Param))
    names.insert(node->name);
  return names;
}

LabelInfo describeLabel(Value label, const std::vector<TensorInfo>& outputs) {
  using enum LabelName::Kind;
  static const std::map<LabelName::Kind, int32_t> kKinds = {
      {Values, NNC_LABEL_VALUES}, {Class, NNC_LABEL_CLASS}, {Binary, NNC_LABEL_BINARY}};
  const LabelName name = LabelName::parse(label->name);
  const auto output = std::ranges::find(outputs, name.output, &TensorInfo::name);
  if (output == outputs.end())
    fail("the label '{}' names no output", label->name);
  return {TensorInfo::of(label->name, label), kKinds.at(name.kind),
          static_cast<size_t>(output - outputs.begin())};
}

bool dependsOnBatch(const TensorInfo& tensor) {
  return std::ranges::any_of(tensor.shape, [](const Extent& x) { return x.dependsOn(kBatchName); });
}

/// Decides what the count of a call means. A model without a batch is run `count` times. So is one
/// of float32 tensors with fixed shapes, some of which lack the batch.
void describeSamples(Signature& signature, const Graph& live) {
  const std::vector<TensorInfo> tensors = signature.tensors();
  const bool hasBatch = std::ranges::any_of(tensors, dependsOnBatch);
  signature.needsOneRun = hasBatch && !samplesAreIndependent(forInference(live));
  const auto isPlain = [](const TensorInfo& tensor) {
    return tensor.dtype == DType::F32 && isFixed(tensor.sampleShape()) &&
           isBatched(tensor.shape) == dependsOnBatch(tensor);
  };
  const bool repeats =
      !hasBatch || (!signature.needsOneRun && std::ranges::all_of(signature.inputs, isPlain) &&
                    std::ranges::all_of(signature.outputs, isPlain));
  for (std::vector<TensorInfo>* group : {&signature.inputs, &signature.outputs})
    for (TensorInfo& tensor : *group)
      tensor.isRepeated = repeats && !dependsOnBatch(tensor);
}

void appendParameters(Signature& signature, const std::vector<ParameterInfo>& parameters,
                      Parameter::Role role) {
  for (const ParameterInfo& info : parameters) {
    if (info.parameter.role != role)
      continue;
    signature.parameters.push_back(
        {info.tensor, info.parameter, signature.parametersSize, info.isStatistic});
    if (info.isStatistic && signature.statisticsSize == 0)
      signature.statisticsOffset = signature.parametersSize;
    signature.parametersSize += info.tensor.sampleSize();
    if (info.isStatistic)
      signature.statisticsSize = signature.parametersSize - signature.statisticsOffset;
  }
}

} // namespace

Graph livePart(const Graph& model) {
  using enum Result::Role;
  std::vector<Result> results = model.resultsOf(Output);
  std::ranges::copy(model.resultsOf(Loss), std::back_inserter(results));
  const std::set<std::string> needed = parameterNames(pruned(model, results));
  for (const Result& result : model.results)
    if ((result.role == Update || result.role == Probe) && needed.contains(result.name))
      results.push_back(result);
  return pruned(model, results);
}

float thresholdOf(Value output) {
  constexpr double kRounding = 1e-6;
  const ValueRange range = rangeOf(output);
  return range.least >= -kRounding && range.most <= 1 + kRounding ? 0.5F : 0.0F;
}

Signature signatureOf(const Graph& model, const std::vector<std::string>& frozen) {
  const Graph live = livePart(model);
  Signature signature;
  for (const Value node : live.nodesOf(Op::Input))
    signature.inputs.push_back(TensorInfo::of(node->name, node));
  for (const Result& result : live.resultsOf(Result::Role::Output))
    signature.outputs.push_back(TensorInfo::of(result.name, result.value));
  for (const Value node : live.nodesOf(Op::Label))
    if (node->name != kRandomKey && node->name != kFirstSample)
      signature.labels.push_back(describeLabel(node, signature.outputs));
  signature.bounds = live.sizes;
  signature.conditions = conditionsOf(live);
  describeSamples(signature, live);

  const std::set<std::string> used = parameterNames(live);
  const std::set<std::string> fixed(frozen.begin(), frozen.end());
  std::set<std::string> updated;
  for (const Result& update : live.resultsOf(Result::Role::Update))
    updated.insert(update.name);
  std::vector<ParameterInfo> parameters;
  for (const Value node : model.nodesOf(Op::Param)) {
    Parameter parameter = node->parameter;
    if (fixed.contains(node->name))
      parameter.role = Parameter::Role::Fixed;
    if (used.contains(node->name))
      parameters.push_back({.tensor = TensorInfo::of(node->name, node),
                            .parameter = std::move(parameter),
                            .isStatistic = updated.contains(node->name)});
    else
      signature.unused.push_back(node->name);
  }
  appendParameters(signature, parameters, Parameter::Role::Trainable);
  signature.trainableSize = signature.parametersSize;
  appendParameters(signature, parameters, Parameter::Role::Fixed);
  return signature;
}

} // namespace nnc
