#pragma once

#include "runtime/argument.h"
#include "runtime/tensors.h"

#include <initializer_list>
#include <vector>

namespace nnc::runtime {

namespace gpu {
class Caller;
}

/// Throws nnc::Error unless this runtime understands `model`.
void checkVersion(const nnc_model& model);

/// Calls a model's functions, one at a time: on the CPU in a workspace that grows to fit them, or
/// on the model's GPU.
class Executor {
public:
  Executor(const nnc_model& model, const nnc_pool* pool);
  ~Executor();

  /// Opens the GPU the first time. Throws nnc::Error unless the model was compiled for one.
  gpu::Caller& gpu();

  /// Allocates now what a call of `function` with this many arguments would allocate.
  void reserve(const nnc_function& function, size_t argumentCount);

  /// Appends to the arguments of the next call.
  Executor& pass(std::initializer_list<Argument> arguments) {
    arguments_.insert(arguments_.end(), arguments);
    return *this;
  }
  template <typename T>
  Executor& pass(T* const* arguments, size_t count) {
    arguments_.insert(arguments_.end(), arguments, arguments + count);
    return *this;
  }
  /// Does nothing for a model without run-time sizes.
  Executor& passSizes(const size_t* sizes) { return model_.size_count > 0 ? pass({sizes}) : *this; }

  /// Throws nnc::Error if the function returns an error code.
  void call(const nnc_function& function, size_t count = 1);

private:
  void callOnCpu(const nnc_function& function, size_t count);

  const nnc_model& model_;
  const nnc_pool* pool_;
  Buffer workspace_;
  std::vector<Argument> arguments_;
  std::vector<void*> pointers_;
  std::unique_ptr<gpu::Caller> gpu_;
};

/// Runs the model's inference code. `state` is for a model that has any.
void infer(Executor& executor, const nnc_model& model, Argument packed, const Inference& call,
           void* state = nullptr);

/// Packs a block of parameters into the weights that the model's inference code takes.
Buffer pack(const nnc_model& model, const float* parameters, const nnc_pool* pool = nullptr);

/// Throws nnc::Error for a code that a generated function has returned, unless it is NNC_OK.
void checkResult(int code);

} // namespace nnc::runtime
