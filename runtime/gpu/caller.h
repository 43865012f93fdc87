#pragma once

#include "runtime/argument.h"
#include "runtime/gpu/module.h"

namespace nnc::runtime::gpu {

/// Calls a model's GPU functions on arguments that may lie anywhere. Those that kernels cannot use
/// where they are pass through staging buffers.
class Caller {
public:
  explicit Caller(const nnc_model& model);

  Module& module() { return module_; }
  /// Allocates now what a call of `function` with pointers into the host's memory would.
  void reserve(const nnc_function& function);

  /// Returns when the results are there.
  void call(const nnc_function& function, std::span<const Argument> arguments, size_t count);
  /// Queues the call in `stream`. An index outside its table goes unreported.
  void queue(const nnc_function& function, std::span<const Argument> arguments, size_t count,
             Handle stream);
  /// Copies in what the call for the samples from `first` on needs.
  Call prepare(const nnc_function& function, std::span<const Argument> arguments, size_t first,
               size_t samples, Handle stream);

  /// The caller's own stream, ready for work that uses the module.
  Handle ownStream() { return switchTo(stream_.get()); }

private:
  /// What a function does with one of its arguments, at the largest sizes.
  struct Usage {
    size_t bytes = 0;
    bool isRead = false;
    bool isWritten = false;
    Owned staging;
  };

  /// The part of an argument that one run uses.
  struct Part {
    void* start;
    size_t bytes;
  };

  Run runOf(const nnc_function& function, std::span<const Argument> arguments,
            size_t samples) const;
  static Part partOf(const Run& run, size_t number, const Argument& argument, const Usage& usage,
                     size_t first);
  std::vector<Usage>& usageOf(const nnc_function& function);
  void* stagingOf(Usage& usage);
  Handle switchTo(Handle stream);
  /// Queues, in the latest stream, as many of the samples from `first` on as one run takes.
  void queueChunk(const nnc_function& function, std::span<const Argument> arguments, size_t first,
                  size_t count);

  const nnc_model& model_;
  Module module_;
  Owned stream_;
  Handle lastStream_;
  /// The last argument of a program that checks indices. Pinned, so that kernels can write it.
  Owned fault_;
  std::map<const nnc_function*, std::vector<Usage>> usage_;
};

} // namespace nnc::runtime::gpu
