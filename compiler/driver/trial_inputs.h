#pragma once

#include "codegen/model_plan.h"
#include "data/dataset.h"
#include "graph/interpreter.h"
#include "runtime/random.h"

#include <functional>

namespace nnc {

/// The samples that `nnc check` tries, in a form that both the interpreter and code can take.
struct TrialInputs {
  /// The graph for them, whose sizes all have bounds.
  Graph graph;
  /// The batch is the most samples in one call.
  Sizes sizes;
  /// Absent if there is no end to them.
  std::optional<int64_t> count;
  /// Gives the inputs of one call.
  std::function<NamedElements(int64_t first, int64_t count)> read;
  /// Where a sample comes from, if that is worth saying.
  std::function<std::string(size_t sample)> origin;
};

/// `sizes.batch` is the batch that the model will be compiled for.
TrialInputs randomInputs(Graph graph, const Sizes& sizes, const runtime::Random& random);

/// Takes the files as `nnc run` does.
TrialInputs inputsFromFiles(Graph graph, const data::Request& files, int64_t batch);

} // namespace nnc
