#pragma once

#include "graph/graph.h"

#include <optional>

namespace nnc::fuzz {

/// The model in a file, or nothing if it is refused.
std::optional<Graph> loaded(const std::string& path);

} // namespace nnc::fuzz
