#pragma once

#include "loops/lower.h"

#include <functional>

namespace nnc::loops {

using LowerGraph = std::function<Program(const Graph&, const Bindings&)>;

/// A Scan as a program of its own, whose arguments are the operands and then the result. It copies
/// the initial state, and then repeats the calls of the body on addresses that move with the step.
/// A GPU has no such loop, so there each step has its own calls, which share the kernels.
Program lowerScan(Value scan, const LowerGraph& lowerGraph);

} // namespace nnc::loops
