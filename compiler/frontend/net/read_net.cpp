#include "frontend/net/read_net.h"

#include "frontend/net/losses.h"
#include "frontend/net/types.h"
#include "graph/build.h"

namespace nnc::net {
namespace {

/// A name that stands alone in an input's shape, and is new, is a size that each call chooses.
void declareSizes(const ast::Expr& shape, Variables& variables) {
  const auto* list = std::get_if<ast::List>(&shape.node);
  for (size_t axis = 0; list != nullptr && axis < list->items.size(); ++axis)
    if (const auto* name = std::get_if<ast::Name>(&list->items[axis].node))
      variables.values.try_emplace(name->text, Extent::ofSize(std::string(name->text)));
}

Variables addInputs(Graph& graph, const ast::Signature& signature, Expander& expander) {
  if (signature.parameters.empty())
    failAt(signature.span, "a net needs at least one input, such as (x: [batch, 4])");
  Variables inputs;
  for (const ast::Binding& declaration : signature.parameters) {
    const Span& name = *declaration.name;
    declareSizes(*declaration.value, inputs);
    if (name.text != kBatchName && inputs.find(name.text) != nullptr)
      failAt(name, "'{}' is the name of a size, so an input needs another", name.text);
    const DType type =
        declaration.type ? typeAt(*declaration.type, declaration.type->text) : DType::F32;
    const Given shape = expander.evaluate("the size of an axis", *declaration.value, inputs);
    if (!shape.is<List>() || !isBatched(shape.shape()))
      failAt(shape.span, "an input's shape is a list that starts with batch, such as [batch, 4]");
    graph.origin = {.kind = "input", .line = name.line};
    inputs.values[name.text] = blaming(shape.span, [&] {
      checkBatchIsFirst(shape.shape());
      return input(graph, std::string(name.text), shape.shape(), type);
    });
  }
  return inputs;
}

void addOutputs(Graph& graph, const Given& result) {
  const std::vector<Result> outputs =
      result.is<Tuple>() ? *std::get<Tuple>(result.datum).results
                         : std::vector<Result>{{Result::Role::Output, "output", result.tensor()}};
  for (const Result& output : outputs) {
    if (!isBatched(output.value->shape))
      failAt(result.span, "the result '{}' has the shape {}, and so depends on no input",
             output.name, toString(output.value->shape));
    graph.results.push_back(output);
  }
}

} // namespace

Graph readNet(const Source& main, FileLosses losses, std::vector<std::string>& used,
              const ApplyModel& applyModel) {
  Library blocks;
  const ast::File& file = blocks.addWithUses(main);
  for (const Source& source : blocks.sources())
    used.push_back(source.name);
  if (!file.net)
    fail("{} holds no net", main.name);
  const ast::Net& net = *file.net;

  Graph graph(std::string(net.signature.name.text));
  Expander expander(graph, blocks, net.signature.name.source, applyModel);
  Variables variables = addInputs(graph, net.signature, expander);
  const Datum result = expander.run(net.body, variables);
  addOutputs(graph, {"the net's result", result, net.body.back().value->span});
  graph.origin = {};
  if (losses == FileLosses::Keep)
    addLosses(graph, net.losses, expander, variables);
  return graph;
}

} // namespace nnc::net
