#pragma once

#include "runtime/gpu/launch_graph.h"

#include <map>

namespace nnc::runtime::gpu {

/// Kernels count on this much alignment in each argument.
inline constexpr size_t kArgumentAlignment = 16;

/// A call of at most one batch, with all its arguments in memory that the GPU can reach.
struct Call {
  const nnc_function* function = nullptr;
  std::vector<void*> arguments;
  /// The samples, then the other sizes.
  std::vector<int32_t> sizes = {1};

  auto operator<=>(const Call&) const = default;
};

/// The samples of one run of a program, and its other sizes.
struct Run {
  const nnc_model& model;
  const nnc_gpu_program& program;
  size_t samples;
  const size_t* sizes;

  /// For an input, output or label.
  size_t bytesOf(size_t argument) const;
  std::vector<int32_t> sizesForKernels() const;
};

/// A model's kernels, loaded on its GPU, with a workspace for each function that has been used.
class Module {
public:
  explicit Module(const nnc_model& model);

  const Device& device() const { return device_; }
  /// Allocates now what the first call of `function` would.
  void reserve(const nnc_function& function) { memoryOf(function); }

  std::vector<Launch> launchesOf(const Call& call);
  /// Queues the calls as one graph, which is kept for the next time that they are made.
  void run(const std::vector<Call>& calls, Handle stream);

private:
  struct Memory {
    Owned workspace;
    Owned constants;
  };

  const Memory& memoryOf(const nnc_function& function);

  Device device_;
  Owned module_;
  std::map<const nnc_function*, Memory> memory_;
  std::map<std::vector<Call>, Owned> graphs_;
};

} // namespace nnc::runtime::gpu
