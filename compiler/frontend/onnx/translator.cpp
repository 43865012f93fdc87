#include "frontend/onnx/translator.h"

#include "frontend/onnx/advice.h"
#include "frontend/onnx/loop.h"
#include "graph/build.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

namespace nnc::onnx {
namespace {

constexpr int kMaxCallDepth = 64;
/// Of the calls around a node, only so much of the end goes into its name.
constexpr size_t kMaxPathBytes = 1024;

std::string placeOf(const ModelNode& node) {
  if (node.name.empty() && !node.outputs.empty())
    return fmt::format("the node that yields {:?}", node.outputs[0]);
  return fmt::format("node {:?}", node.name);
}

/// False if an earlier fault, which is already recorded, left an input undefined.
bool isReady(const Scope& scope, const ModelNode& node) {
  return std::ranges::all_of(node.inputs, [&](const std::string& name) {
    return name.empty() || scope.isAvailable(name);
  });
}

/// Puts the operator's name before a fault, with any option that would help.
void blaming(const ModelNode& node, const Graph& graph, const std::function<void()>& step) {
  try {
    step();
  } catch (const NotKnown& error) {
    fail("{}: {}{}", node.type, error.what(), adviceOn(error, graph));
  } catch (const VaryingExtent& error) {
    fail("{}: {}{}", node.type, error.what(), adviceOnSizes(error.sizes, graph));
  } catch (const UserError& error) {
    fail("{}: {}", node.type, error.what());
  }
}

const Body& branchOf(const ModelNode& node, bool condition) {
  return graphAttribute(node, condition ? "then_branch" : "else_branch");
}

bool endsIn(const Body& body, std::string_view type) {
  return !body.nodes.empty() && body.nodes.back().type == type;
}

bool conditionOf(Scope& scope, const ModelNode& node) {
  Call call(scope, node);
  const Value condition = call.input(0, Use::Setting);
  // PyTorch's `squeeze(axis)` keeps the axis unless its length is 1. A tensor has but one rank, so
  // a length that varies must be 1 here.
  if (endsIn(branchOf(node, true), "Squeeze") && endsIn(branchOf(node, false), "Identity"))
    if (const std::optional<Extent> holds = scope.folder().singleExtentOf(condition);
        holds && !holds->dependsOn(kBatchName) && requireAtMost(scope.graph(), 1, *holds))
      return true;
  return call.knownScalar(0) != 0;
}

} // namespace

bool Translator::attempt(const std::string& place, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const UserError& error) {
    faults_.add(error.what(), place);
    return false;
  }
}

ModelNode Translator::resolved(const Frame& frame, const ModelNode& node) {
  ModelNode result = node;
  if (!node.name.empty())
    result.name = frame.path + node.name;
  for (std::string& input : result.inputs)
    if (frame.omitted.contains(input))
      input.clear();
  while (!result.inputs.empty() && result.inputs.back().empty())
    result.inputs.pop_back();
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto given = frame.attributes.find(attribute.reference);
        given != frame.attributes.end())
      result.attributes[name] = given->second;
    else if (!attribute.reference.empty())
      result.attributes.erase(name);
  }
  return result;
}

void Translator::addNodes(const Frame& frame, const Needs& needs) {
  for (const ModelNode* node : needs.nodes) {
    if (hasGivenUp())
      return;
    addNode(frame, resolved(frame, *node), needs);
    growth_.check();
    for (const std::string& output : node->outputs)
      frame.scope.lose(output);
  }
}

void Translator::addNode(const Frame& frame, const ModelNode& node, const Needs& needs) {
  Scope& scope = frame.scope;
  const bool isNew = attempt(placeOf(node), [&] {
    for (const std::string& output : node.outputs)
      if (!output.empty() && scope.defines(output))
        fail("{}: {:?} is defined twice", printable(node.type), output);
  });
  if (!isNew)
    return;
  const std::string label = node.name.empty() ? "" : destination_.prefix + node.name;
  Graph& graph = destination_.graph;
  graph.origin = {label, llvm::StringRef(node.type).lower()};
  if (const auto function = model_.functions.find({node.type, node.overload});
      function != model_.functions.end())
    addCall(frame, node, function->second, needs);
  else if (node.type == "If")
    addIf(frame, node, needs);
  else if (node.type == "Scan" || node.type == "Loop")
    addLoop(frame, node);
  else
    addOperator(scope, node, needs);
  graph.origin = {};

  const Value layer = scope.computedValue(node.outputs[0]);
  if (layer && destination_.folder.readsInputs(layer) && !label.empty() &&
      labels_.insert(label).second)
    graph.results.push_back({Result::Role::Layer, label, layer});
}

void Translator::addOperator(Scope& scope, const ModelNode& node, const Needs& needs) {
  const std::string type = printable(node.type);
  const Operator* row = operatorFor(node);
  if (!row || !row->translate)
    return faults_.add(
        fmt::format("unsupported operator {}{}{}", type, row ? ": " : "", row ? row->refusal : ""),
        placeOf(node));
  const std::vector<std::string> attributes = unsupportedAttributes(*row, node);
  for (const std::string& attribute : attributes)
    faults_.add(fmt::format("{}: unsupported attribute {}", type, printable(attribute)),
                placeOf(node));
  attempt(placeOf(node), [&] {
    for (size_t index = row->outputs; index < node.outputs.size(); ++index)
      if (needs.names.contains(node.outputs[index]))
        fail("{}: output {} is not supported", type, index + 1);
    if (!attributes.empty() || !isReady(scope, node))
      return;
    blaming(node, scope.graph(), [&] {
      Call call(scope, node);
      row->translate(call);
      if (const size_t ignored = call.firstIgnoredInput(); ignored < call.inputCount())
        fail("input {} is not supported", ignored + 1);
      for (const std::string& output : node.outputs)
        if (needs.names.contains(output) && !scope.defines(output))
          fail("the output {:?} is not supported in this mode", output);
    });
  });
}

void Translator::addIf(const Frame& frame, const ModelNode& node, const Needs& needs) {
  const Body* branch = nullptr;
  attempt(placeOf(node), [&] {
    if (isReady(frame.scope, node))
      blaming(node, destination_.graph,
              [&] { branch = &branchOf(node, conditionOf(frame.scope, node)); });
  });
  if (!branch)
    return;
  Scope inner(destination_, frame.scope.opsets(), *branch, &frame.scope);
  addBody({inner, frame.attributes, frame.omitted, frame.path, frame.depth + 1}, *branch,
          frame.scope, node, needs);
}

void Translator::addLoop(const Frame& frame, const ModelNode& node) {
  std::optional<Loop> loop;
  attempt(placeOf(node), [&] {
    if (isReady(frame.scope, node))
      blaming(node, destination_.graph, [&] { loop.emplace(frame.scope, node); });
  });
  if (!loop)
    return;
  std::vector<std::string> outputs;
  std::ranges::transform(loop->body().outputs, std::back_inserter(outputs), &Port::name);
  expand({loop->scope(), frame.attributes, frame.omitted, frame.path, frame.depth + 1},
         loop->body(), node, outputs);
  const auto isAvailable = [&](const std::string& name) { return loop->scope().isAvailable(name); };
  attempt(placeOf(node), [&] {
    if (!hasGivenUp() && std::ranges::all_of(outputs, isAvailable))
      blaming(node, destination_.graph, [&] { loop->finish(); });
  });
}

void Translator::addCall(const Frame& frame, const ModelNode& node, const Function& function,
                         const Needs& needs) {
  Scope scope(destination_, function.opsets, function.body);
  const std::string path = (node.name.empty() ? frame.path + node.type : node.name) + "/";
  Frame inner{.scope = scope,
              .attributes = node.attributes,
              .path = llvm::StringRef(path).take_back(kMaxPathBytes).str(),
              .depth = frame.depth + 1};
  inner.attributes.insert(function.defaults.begin(), function.defaults.end());
  const std::vector<Port>& inputs = function.body.inputs;
  const bool isBound = attempt(placeOf(node), [&] {
    if (node.inputs.size() > inputs.size())
      fail("{}: input {} is not supported", printable(node.type), inputs.size() + 1);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i < node.inputs.size() && !node.inputs[i].empty())
        scope.share(inputs[i].name, frame.scope, node.inputs[i]);
      else
        inner.omitted.insert(inputs[i].name);
    }
  });
  if (isBound)
    addBody(inner, function.body, frame.scope, node, needs);
}

void Translator::expand(const Frame& inner, const Body& body, const ModelNode& node,
                        const std::vector<std::string>& wanted) {
  if (inner.depth > kMaxCallDepth)
    fail("functions and branches nest past the limit of {}, at {}", kMaxCallDepth, placeOf(node));
  checkGraphSize(nodesExpanded_ += body.nodes.size() + 1);
  addNodes(inner, needsOf(body, wanted));
}

void Translator::addBody(const Frame& inner, const Body& body, Scope& outer, const ModelNode& node,
                         const Needs& needs) {
  if (node.outputs.size() > body.outputs.size())
    return faults_.add(
        fmt::format("{}: output {} is not defined", printable(node.type), body.outputs.size() + 1),
        placeOf(node));
  std::vector<std::string> names;
  std::vector<std::string> wanted;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (needs.names.contains(node.outputs[i])) {
      names.push_back(node.outputs[i]);
      wanted.push_back(body.outputs[i].name);
    }
  }
  expand(inner, body, node, wanted);
  for (size_t i = 0; i < names.size() && !hasGivenUp(); ++i)
    attempt(placeOf(node), [&] { outer.share(names[i], inner.scope, wanted[i]); });
}

} // namespace nnc::onnx
