#include "loops/lower_scan.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/scan.h"
#include "support/error.h"

#include <utility>

namespace nnc::loops {
namespace {

/// Each is a launch in a GPU's graph, which the driver takes a while to build.
constexpr int64_t kMostStepsOnGpu = 4096;

std::vector<Call> copyOfInitialState(Value scan, const LowerGraph& lowerGraph) {
  Graph graph("start", scan->graph->sizes);
  graph.origin = scan->origin;
  const Value initial = input(graph, "initial", scan->operands[0]->shape, scan->dtype);
  graph.results = {{.name = "state", .value = stored(copyOf(initial), Storage::Memory)}};
  return lowerGraph(graph, {.sources = {{initial->name, {.number = 0}}},
                            .results = {{"state", {.number = scan->operands.size()}}},
                            .areAtBounds = true})
      .calls;
}

/// For the first step. The state is bound as operand 0, so that the next one is not taken to update
/// it in place.
Bindings bindingsOfBody(Value scan) {
  const std::vector<Value> arguments = argumentsOf(*scan->body);
  Bindings bindings{.areAtBounds = true};
  for (size_t i = 0; i < arguments.size(); ++i)
    bindings.sources[arguments[i]->name] = {
        .number = i, .stride = i == 0 || isSequence(*scan, i) ? plannedBytes(arguments[i]) : 0};
  const int64_t stride = plannedBytes(arguments[0]);
  bindings.results[scan->body->results[0].name] = {
      .number = arguments.size(), .offset = stride, .stride = stride};
  return bindings;
}

/// A call with fewer steps still runs all, and leaves garbage in the states past its last.
std::vector<Call> unrolled(const std::vector<Call>& body, int64_t steps) {
  if (steps > kMostStepsOnGpu)
    fail("on a GPU, a recurrence has at most {} steps, not {}", kMostStepsOnGpu, steps);
  std::vector<Call> calls;
  for (int64_t step = 0; step < steps; ++step)
    for (const Call& call : body)
      for (Address& address : calls.emplace_back(call).buffers)
        address.offset += step * std::exchange(address.stride, 0);
  return calls;
}

std::vector<Call> repeated(std::vector<Call> body, const Extent& steps, const Sizes& bounds) {
  const auto repeat = std::make_shared<Repeat>(Repeat{steps});
  repeat->space.addSizes(bounds);
  repeat->count = repeat->space.lengthOf(steps);
  for (Call& call : body) {
    call.repeat = repeat;
    call.flops = call.flops * steps;
  }
  return body;
}

} // namespace

Program lowerScan(Value scan, const LowerGraph& lowerGraph) {
  Program program = lowerGraph(*scan->body, bindingsOfBody(scan));
  for (Call& call : program.calls)
    for (Address& address : call.buffers)
      if (address.space == Address::Space::Argument && address.number == 0)
        address.number = scan->operands.size();
  program.calls =
      joined(copyOfInitialState(scan, lowerGraph),
             program.isForGpu ? unrolled(program.calls, plannedShape(scan)[0] - 1)
                              : repeated(program.calls, stepsOf(*scan), scan->graph->sizes));
  return program;
}

} // namespace nnc::loops
