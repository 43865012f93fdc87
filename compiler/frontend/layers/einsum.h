#pragma once

#include "graph/graph.h"

#include <string_view>

namespace nnc {

/// As in NumPy: "bij,bjk->bik". Operands are contracted two at a time, the cheapest pair first.
Value einsum(std::string_view equation, const std::vector<Value>& operands);

} // namespace nnc
