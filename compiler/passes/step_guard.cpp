#include "passes/step_guard.h"

#include "graph/build.h"

#include <nnc/abi.h>

#include <algorithm>

namespace nnc {
namespace {

/// No tensor is empty, and one that is not read does no harm.
Value statisticsInput(Graph& graph, std::string name, int64_t size) {
  return input(graph, std::move(name), {std::max<int64_t>(size, 1)});
}

/// Zero, unless an element is infinite or NaN.
Value probe(Value x) {
  return reduceAxes(Op::Add, x - x, {0});
}

Value replaced(Value x, int position, Value element) {
  return select(equal(iota(*x->graph, x->shape, 0), position), element, x);
}

} // namespace

Graph saveStatisticsGraph(int64_t size) {
  Graph graph("save_statistics");
  const Value statistics = statisticsInput(graph, kStatisticsName, size);
  if (size > 0)
    graph.results.push_back({.name = "saved", .value = statistics});
  return graph;
}

Graph guardGraph(int64_t size) {
  Graph graph("guard");
  const Value statistics = statisticsInput(graph, kStatisticsName, size);
  const Value saved = statisticsInput(graph, "saved", size);
  const Value loss = input(graph, "loss", {1});
  const Value sumOfSquares = input(graph, "sum_of_squares", {1});
  const Value settings = input(graph, "settings", {NNC_RATE_COUNT});

  Value probes = probe(loss) + probe(sumOfSquares);
  if (size > 0)
    probes = probes + probe(statistics);
  const Value skip = 1 - equal(probes, 0);
  // As ratesFor has it in the runtime.
  const Value limit = slice(settings, 0, NNC_RATE_GRADIENT_SCALE, 1);
  const Value scale = select(limit, minimum(1, limit / (sqrt(sumOfSquares) + 1e-6)), 1);
  const Value rates =
      replaced(replaced(settings, NNC_RATE_GRADIENT_SCALE, scale), NNC_RATE_SKIP, skip);
  graph.results = {{.name = "rates", .value = rates},
                   {.name = "report", .value = replaced(broadcastTo(loss, {2}), 1, skip)}};
  if (size > 0)
    graph.results.push_back({.name = kStatisticsName, .value = select(skip, saved, statistics)});
  return graph;
}

} // namespace nnc
