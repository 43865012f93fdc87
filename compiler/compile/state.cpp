#include "compile/state.h"

#include "codegen/c_names.h"
#include "compile/signature.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/specialize.h"
#include "passes/stream.h"
#include "support/error.h"

#include <fmt/format.h>

namespace nnc {
namespace {

/// Removes it from `tensors`.
TensorInfo take(std::vector<TensorInfo>& tensors, const std::string& name, std::string_view noun) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found == tensors.end()) {
    std::vector<std::string> names(tensors.size());
    std::ranges::transform(tensors, names.begin(), &TensorInfo::name);
    fail("--state names the {} '{}', but those left are {}", noun, name,
         names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
  }
  TensorInfo taken = std::move(*found);
  tensors.erase(found);
  return taken;
}

void checkLink(const TensorInfo& input, const TensorInfo& output) {
  if (input.dtype != output.dtype || input.shape != output.shape)
    fail("--state needs tensors of one type and shape, but '{}' is {}{} and '{}' is {}{}",
         input.name, nameOf(input.dtype), toString(input.shape), output.name, nameOf(output.dtype),
         toString(output.shape));
  if (!isFixed(input.sampleShape()))
    fail("state has the same size in every call, but '{}' is {}", input.name,
         toString(input.shape));
  const std::optional<size_t> axis = input.batchAxis();
  if (!axis || input.wholeShape()[*axis] != kBatch)
    fail("each sample has its own state, so '{}' needs a batch axis, but it is {}", input.name,
         toString(input.shape));
}

/// The order of axes that puts `from` in the place `to`.
Axes moving(size_t from, size_t to, size_t rank) {
  Axes order = allAxes(rank);
  order.erase(order.begin() + static_cast<ptrdiff_t>(from));
  order.insert(order.begin() + static_cast<ptrdiff_t>(to), from);
  return order;
}

} // namespace

std::vector<StateLink> makeStreaming(Graph& model, Signature& signature, const std::string& size) {
  const std::map<std::string, std::string> names = sizeNamesInC(model.sizes);
  const auto named = std::ranges::find_if(
      names, [&](const auto& both) { return both.first == size || both.second == size; });
  if (named == names.end())
    fail("--stream takes a run-time size other than the batch, which '{}' is not", size);
  Streamed streamed = stream(forInference(model), named->first);
  model = std::move(streamed.graph);

  // The parameters stay as they are, so that the same weights file serves both.
  const Signature piece = signatureOf(model);
  signature.inputs = piece.inputs;
  signature.outputs = piece.outputs;
  signature.conditions = piece.conditions;
  signature.streaming = streamed.streaming;
  std::vector<StateLink> links;
  links.reserve(streamed.states.size());
  for (const std::string& name : streamed.states)
    links.push_back({name, nextStateName(name)});
  return links;
}

Graph withStateByStream(const Graph& model, const std::vector<StateInfo>& states) {
  std::map<std::string, TensorInfo> inputs;
  std::map<std::string, size_t> outputAxes;
  for (const StateInfo& state : states) {
    if (!state.input.hasSamplesFirst()) {
      inputs[state.input.name] = state.input;
      outputAxes[state.output.name] = *state.input.batchAxis();
    }
  }

  Graph graph = rewrite(model, [&](Rewriter& rewriter, Value old) {
    if (old->op != Op::Input || !inputs.contains(old->name))
      return Value();
    const TensorInfo& declared = inputs.at(old->name);
    Shape shape = declared.sampleShape();
    shape.insert(shape.begin(), kBatch);
    return permute(input(rewriter.graph(), old->name, shape, old->dtype),
                   moving(0, *declared.batchAxis(), shape.size()));
  });
  for (Result& result : graph.results)
    if (result.role == Result::Role::Output && outputAxes.contains(result.name))
      result.value =
          permute(result.value, moving(outputAxes.at(result.name), 0, result.value->rank()));
  return graph;
}

void separateState(Signature& signature, const std::vector<StateLink>& links) {
  for (const StateLink& link : links) {
    const StateInfo state{take(signature.inputs, link.input, "input"),
                          take(signature.outputs, link.output, "output"), signature.stateBytes};
    checkLink(state.input, state.output);
    signature.states.push_back(state);
    signature.stateBytes += roundUp(state.bytes(), bytesOf(DType::F32));
  }
  if (!links.empty() && signature.outputs.empty())
    fail("--state leaves the model without an output");
  if (!links.empty())
    signature.labels.clear();
}

} // namespace nnc
