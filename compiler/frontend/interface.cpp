#include "frontend/interface.h"

#include "frontend/layers/dropout.h"
#include "frontend/layers/labels.h"
#include "graph/syntax.h"
#include "support/error.h"

#include <algorithm>
#include <map>

namespace nnc {
namespace {

using Role = Result::Role;

void expectType(std::string_view what, std::string_view name, Value value, DType dtype,
                const Shape& shape) {
  if (value->dtype != dtype || value->shape != shape)
    fail("the {} '{}' must be {}{}, but is {}{}", what, name, nameOf(dtype), toString(shape),
         nameOf(value->dtype), toString(value->shape));
}

/// The labels that the trainer makes itself.
bool seedsRandomness(Value label) {
  return label->name == kRandomKey || label->name == kFirstSample;
}

void checkLabel(Value label, const std::vector<Result>& outputs) {
  if (seedsRandomness(label))
    return expectType("label", label->name, label, DType::I32, {});
  const LabelName name = LabelName::parse(label->name);
  const auto output = std::ranges::find(outputs, name.output, &Result::name);
  if (output == outputs.end())
    fail("the label '{}' names no output", label->name);
  Shape shape = output->value->shape;
  const bool isClass = name.kind == LabelName::Kind::Class;
  if (!isBatched(shape) || (isClass && shape.size() < 2))
    fail("the output '{}' of shape {} cannot have the label '{}'", output->name, toString(shape),
         label->name);
  expectType("output", output->name, output->value, DType::F32, shape);
  if (isClass)
    shape.erase(shape.begin() + 1);
  expectType("label", label->name, label, isClass ? DType::I32 : DType::F32, shape);
}

void checkArguments(const Graph& model) {
  const std::vector<Result> outputs = model.resultsOf(Role::Output);
  if (outputs.empty())
    fail("a model needs at least one output");
  for (const Op op : {Op::Input, Op::Label, Op::Param}) {
    for (const Value node : model.nodesOf(op)) {
      if (node->layout != Layout{} || node->storage == Storage::Scratch)
        fail("the {} '{}' is the caller's memory, so it cannot have a layout or be scratch",
             infoOf(op).name, node->name);
      if (op == Op::Label)
        checkLabel(node, outputs);
      else if (op == Op::Param)
        expectType(infoOf(op).name, node->name, node, DType::F32, node->shape);
    }
  }
}

/// For each node, by id, a label that it needs outside training, or null. One that seeds randomness
/// is preferred, since no result may need that.
std::vector<Value> labelsNeeded(const Graph& model) {
  std::vector<Value> needed(model.nodes().size());
  for (const Value node : model.nodes()) {
    Value& label = needed[node->id];
    if (node->op == Op::Label)
      label = node;
    for (size_t i = node->op == Op::IfTraining ? 1 : 0; i < node->operands.size(); ++i)
      if (const Value other = needed[node->operands[i]->id];
          other && (!label || seedsRandomness(other)))
        label = other;
  }
  return needed;
}

void checkResults(const Graph& model) {
  const std::vector<Value> needed = labelsNeeded(model);
  for (const auto& [role, name, value] : model.results) {
    const std::string_view what = syntax::kResultRoles[static_cast<size_t>(role)];
    if (role != Role::Output)
      expectType(what, name, value, DType::F32, role == Role::Loss ? Shape{kBatch} : value->shape);
    const Value label = needed[value->id];
    if (label && role != Role::Update && (role == Role::Output || seedsRandomness(label)))
      fail("the {} '{}' depends on the label '{}', which only training has", what, name,
           label->name);
  }
}

void checkProbe(Value parameter, Value probe) {
  using enum Parameter::Init;
  const Parameter::Init init = parameter->parameter.init;
  const bool isMeasured = init == DataMean || init == DataSpread || init == DataSamples;
  if (probe && !isMeasured)
    fail("the parameter '{}' has a probe, but is not measured on data", parameter->name);
  if (!isMeasured)
    return;
  if (!probe)
    fail(
        "there is no data to measure the parameter '{}' on; an unstandardize needs a loss after it",
        parameter->name);
  Shape shape = parameter->shape;
  if (init == DataSamples && shape.empty())
    fail("the parameter '{}' needs an axis for its samples", parameter->name);
  if (init == DataSamples)
    shape.erase(shape.begin());
  shape.insert(shape.begin(), kBatch);
  expectType("probe", parameter->name, probe, DType::F32, shape);
}

} // namespace

void checkInterface(const Graph& model, bool forTraining) {
  checkArguments(model);
  checkResults(model);
  if (!forTraining || model.resultsOf(Role::Loss).empty())
    return;
  std::map<std::string, Value> probes;
  for (const Result& probe : model.resultsOf(Role::Probe))
    probes[probe.name] = probe.value;
  for (const Value parameter : model.nodesOf(Op::Param))
    checkProbe(parameter, probes[parameter->name]);
}

} // namespace nnc
