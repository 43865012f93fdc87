#pragma once

#include "kernel.h"

namespace stand_in {

/// Reads the kernels of a PTX module for a device of the given compute capability, such as 80.
std::vector<Kernel> parseModule(std::string text, unsigned capability);

} // namespace stand_in
