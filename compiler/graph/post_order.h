#pragma once

#include "graph/graph.h"

#include <functional>

namespace nnc {

/// The roots and the nodes behind them, depth first, each once and after its operands.
/// The walk leaves out an operand that `enters` refuses, and does not look behind it.
std::vector<Value> postOrder(const std::vector<Value>& roots,
                             const std::function<bool(Value)>& enters);

} // namespace nnc
