#include "frontend/onnx/signature.h"

#include "frontend/net/library.h"
#include "support/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace nnc::onnx {
namespace {

Port& inputNamed(std::vector<Port>& inputs, const std::string& name, std::string_view option) {
  const auto port = std::ranges::find(inputs, name, &Port::name);
  if (port != inputs.end())
    return *port;
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &Port::name);
  fail("{} names {:?}, but the model's inputs are {:?}", option, name, fmt::join(names, ", "));
}

void replaceSizes(std::vector<Port>& ports, const Extent::Replacements& replacements) {
  for (Port& port : ports)
    if (port.shape)
      for (Extent& extent : *port.shape)
        extent = extent.substitute(replacements);
}

/// What is given for a size holds in the other inputs too.
void fixShapes(std::vector<Port>& inputs, const std::map<std::string, Shape>& shapes) {
  Extent::Replacements replacements;
  const auto fits = [&](const Extent& declared, const Extent& given) {
    if (const std::optional<std::string> size = declared.asSize())
      replacements.emplace(*size, given);
    return !declared.isFixed() || declared == given;
  };
  for (const auto& [name, shape] : shapes)
    if (const Port& port = inputNamed(inputs, name, "--shape");
        port.shape && !std::ranges::equal(*port.shape, shape, fits))
      fail("--shape gives {} for the input {:?}, but the model has {}", toString(shape), name,
           toString(*port.shape));
  replaceSizes(inputs, replacements);
  for (const auto& [name, shape] : shapes)
    inputNamed(inputs, name, "--shape").shape = shape;
}

/// The first size that is a first axis where it first occurs, unless one is called the batch.
Extent::Replacements batchAmong(const std::vector<Port>& inputs) {
  Shape seen;
  Extent::Replacements batch;
  for (const Port& port : inputs) {
    const Shape shape = port.shape.value_or(Shape());
    if (batch.empty() && !shape.empty() && shape[0].asSize() &&
        std::ranges::count(seen, shape[0]) == 0)
      batch.emplace(*shape[0].asSize(), kBatch);
    seen.insert(seen.end(), shape.begin(), shape.end());
  }
  return std::ranges::count(seen, kBatch) != 0 ? Extent::Replacements() : batch;
}

bool yields(const ModelNode& node, const std::string& name) {
  return std::ranges::count(node.outputs, name) != 0;
}

/// Null unless `label` is the name of a node with an output.
const ModelNode* nodeLabelled(const Body& body, const std::string& label) {
  const auto node = std::ranges::find(body.nodes, label, &ModelNode::name);
  return node == body.nodes.end() || node->outputs.empty() ? nullptr : &*node;
}

std::string tensorAt(const Body& body, const std::string& cut) {
  if (const ModelNode* node = nodeLabelled(body, cut))
    return node->outputs[0];
  if (std::ranges::any_of(body.nodes, [&](const ModelNode& node) { return yields(node, cut); }) ||
      std::ranges::count(body.inputs, cut, &Port::name) != 0)
    return cut;
  std::vector<std::string_view> names;
  for (const ModelNode& node : body.nodes) {
    names.push_back(node.name);
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  }
  fail("cannot cut at '{}': the model has no node or tensor of that name{}", cut,
       net::suggestion(cut, names));
}

} // namespace

Signature signatureOf(const Body& body, const ImportOptions& options) {
  Signature signature{.outputNames = options.cuts};
  for (const std::string& cut : options.cuts)
    signature.outputs.push_back(tensorAt(body, cut));
  if (options.cuts.empty()) {
    for (const Port& port : body.outputs)
      signature.outputs.push_back(port.name);
    signature.outputNames = signature.outputs;
  }
  // As in a `.net` model, a cut at one layer is called "output", and all inputs stay.
  const bool endsAtLayer = options.cuts.size() == 1 && nodeLabelled(body, options.cuts[0]);
  if (endsAtLayer)
    signature.outputNames = {"output"};
  signature.needs = needsOf(body, signature.outputs);

  std::vector<Port> ports = body.inputs;
  fixShapes(ports, options.shapes);
  for (const auto& [name, elements] : options.constants)
    signature.constants.push_back(inputNamed(ports, name, "--set"));
  for (const Port& port : ports)
    if (!options.constants.contains(port.name) &&
        (options.cuts.empty() || endsAtLayer || signature.needs.names.contains(port.name)))
      signature.inputs.push_back(port);
  const Extent::Replacements batch = batchAmong(signature.inputs);
  replaceSizes(signature.inputs, batch);
  replaceSizes(signature.constants, batch);
  return signature;
}

} // namespace nnc::onnx
