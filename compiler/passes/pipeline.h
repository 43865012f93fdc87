#pragma once

#include "graph/graph.h"
#include "target/target.h"

#include <functional>
#include <span>

namespace nnc {

enum class Optimization {
  None,  ///< -O0: a kernel for each op.
  Size,  ///< -Os: weights never grow.
  Speed, ///< -O2
};

struct PassContext {
  Target target;
  Optimization optimization = Optimization::Speed;
  /// Whether what depends only on parameters is computed once, ahead of all calls (see
  /// split_packing.h). False for a training step.
  bool packsAhead = true;
  /// Whether the graph will also be lowered for other targets, whose vectors its panels must suit.
  bool servesSeveralTargets = false;
  /// If so, `target` means nothing.
  bool isForGpu = false;
  /// On a GPU, the instructions do this rounding.
  Precision precision = Precision::F32;
};

struct Pass {
  std::string_view name;
  std::string_view summary;
  Graph (*run)(const Graph& graph, const PassContext& context);
};

/// Every pass, once.
std::span<const Pass> allPasses();

/// The passes that take a graph of Output results, free of IfTraining, to one that can be lowered.
std::vector<Pass> defaultPipeline(Optimization optimization, bool isForGpu = false);

using PassObserver = std::function<void(const Pass& pass, const Graph& result)>;

/// Runs the passes in order, verifying the graph after each.
Graph runPasses(Graph graph, std::span<const Pass> passes, const PassContext& context,
                const PassObserver& observe = {});

} // namespace nnc
