#include "compile/signature.h"

#include "frontend/layers/dropout.h"
#include "graph/rewrite.h"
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

/// A label is named "KIND:OUTPUT".
LabelInfo describeLabel(Value label, const std::vector<TensorInfo>& outputs) {
  static const std::map<std::string, int32_t> kKinds = {
      {"values", NNC_LABEL_VALUES}, {"class", NNC_LABEL_CLASS}, {"binary", NNC_LABEL_BINARY}};
  const size_t colon = label->name.find(':');
  const auto kind = kKinds.find(label->name.substr(0, colon));
  const auto output = std::ranges::find(outputs, label->name.substr(colon + 1), &TensorInfo::name);
  if (kind == kKinds.end() || output == outputs.end())
    fail("the label '{}' is not named values:OUTPUT, class:OUTPUT or binary:OUTPUT", label->name);
  return {TensorInfo::of(label->name, label), kind->second,
          static_cast<size_t>(output - outputs.begin())};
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
  const std::string& kind = output->origin.kind;
  const bool isProbability =
      output->op == Op::Sigmoid || kind == "sigmoid" || kind == "hardsigmoid" || kind == "step";
  return isProbability ? 0.5F : 0.0F;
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
