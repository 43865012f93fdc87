#pragma once

#include "data/array.h"

namespace nnc::data {

Array parseNpy(const File& file);

/// The start of a .npy file of `shape`. The elements follow it directly, in row-major order.
std::string npyHeader(std::span<const int64_t> shape, int32_t type = NNC_FLOAT32);

} // namespace nnc::data
