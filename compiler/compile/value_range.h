#pragma once

#include "graph/graph.h"

#include <limits>

namespace nnc {

/// Bounds on a tensor's elements, which need not be the closest ones.
struct ValueRange {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

/// In inference, whatever the inputs and weights are.
ValueRange rangeOf(Value tensor);

} // namespace nnc
