#pragma once

#include "graph/graph.h"

#include <functional>

namespace nnc {

using StepOfStates = std::function<std::vector<Value>(const std::vector<Value>& states,
                                                      const std::vector<Value>& slices,
                                                      const std::vector<Value>& invariants)>;

/// Like `scan` (graph/scan.h), with one or more states of any types and shapes.
std::vector<Value> scanStates(const std::vector<Value>& initial,
                              const std::vector<Value>& sequences,
                              const std::vector<Value>& invariants, const StepOfStates& step);

} // namespace nnc
