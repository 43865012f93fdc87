#pragma once

#include "driver/benchmark.h"

#include <nnc/nnc.hpp>

/// The samples are in the GPU's memory, and calls are queued back to back, so these are the times
/// of a GPU that is kept busy. A kernel's time is that of a row of its launches.
namespace nnc {

Timings timeInferenceOnGpu(const Benchmark& benchmark, Session& session, const void* packedWeights);

Timings timeTrainingOnGpu(const Benchmark& benchmark, Trainer& trainer);

} // namespace nnc
