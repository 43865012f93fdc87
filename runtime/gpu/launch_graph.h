#pragma once

#include "runtime/gpu/device.h"

#include <nnc/abi.h>

#include <span>
#include <vector>

namespace nnc::runtime::gpu {

/// A row of a table of launches, with its kernel loaded and its buffers found.
struct Launch {
  const nnc_gpu_launch* row = nullptr;
  Handle kernel = nullptr;
  /// The samples, then the other sizes.
  std::vector<int32_t> sizes;
  std::vector<void*> buffers;
};

/// A graph for Driver::launchGraph, with the effect of the launches in order. Those that touch
/// different memory run side by side, which is how small kernels fill a GPU.
Owned instantiateGraph(const Device& device, std::span<const Launch> launches);

} // namespace nnc::runtime::gpu
