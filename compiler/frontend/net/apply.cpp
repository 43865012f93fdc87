#include "frontend/net/apply.h"

#include "frontend/net/losses.h"
#include "frontend/net/parser.h"
#include "graph/build.h"

namespace nnc {

Value applyLayer(std::string_view name, const std::vector<Value>& tensors,
                 const std::map<std::string, double>& options) {
  const net::Callable* layer = net::standardLayers().find(name);
  ensure(layer != nullptr, "the layer to apply exists");
  std::vector<net::Given> arguments;
  arguments.reserve(tensors.size() + options.size());
  for (const Value tensor : tensors)
    arguments.push_back({.datum = tensor});
  for (const auto& [option, number] : options)
    arguments.push_back({option, number});
  const net::Library noBlocks;
  net::Expander expander(*tensors.at(0)->graph, noBlocks, nullptr);
  return cast(std::get<Value>(expander.invoke(*layer, std::move(arguments))), tensors[0]->dtype);
}

void applyLoss(Graph& graph, std::string_view loss) {
  const Source source{"--loss", std::string(loss)};
  const net::ast::Expr statement = net::parseLoss(source);
  const net::Library noBlocks;
  net::Expander expander(graph, noBlocks, nullptr);
  net::addLosses(graph, {&statement, 1}, expander, {});
}

} // namespace nnc
