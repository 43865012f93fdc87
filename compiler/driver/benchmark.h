#pragma once

#include "driver/random_samples.h"

#include <optional>
#include <string>
#include <vector>

/// Times a compiled model, again and again, on one batch.
namespace nnc {

struct Benchmark {
  const nnc_model& model;
  const nnc_pool& pool;
  const RandomSamples& samples;
  /// How many of each run's first calls to time one by one. The code must show its pool each call.
  size_t profiledCalls = 0;
  /// If positive, the times are estimates for a pool of this many threads: see TimingPool.
  int simulatedThreads = 0;
};

/// In microseconds.
struct Timings {
  /// One for each run.
  std::vector<double> runs;
  /// For each profiled call, one for each run.
  std::vector<std::vector<double>> calls;
};

Timings timeInference(const Benchmark& benchmark, const void* packedWeights);

/// Of a step of SGD with momentum, which starts from the file `weights` if there is one.
Timings timeTraining(const Benchmark& benchmark, const std::optional<std::string>& weights);

} // namespace nnc
