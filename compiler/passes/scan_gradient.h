#pragma once

#include "graph/graph.h"

namespace nnc {

struct ScanGradients {
  std::vector<Value> ofOperands;
  /// The `scanKeepingSums` that they read, which makes the Scan itself redundant.
  Value keeping;
};

/// The gradients with respect to all operands of a Scan, given the gradient `seed` of its result.
///
/// A Scan that runs backwards finds the gradient of each state. With those, the steps no longer
/// depend on each other, so the other gradients come from the body computed for all steps at once.
ScanGradients scanGradients(Value node, Value seed);

} // namespace nnc
