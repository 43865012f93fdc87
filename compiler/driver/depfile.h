#pragma once

#include <span>
#include <string>

namespace nnc {

/// Says that `output` depends on `inputs`, in the form that Make, Ninja and CMake read. Throws
/// UserError for a path that this form cannot hold.
std::string dependencyRules(const std::string& output, std::span<const std::string> inputs);

} // namespace nnc
