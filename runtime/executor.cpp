#include "runtime/executor.h"

#include "runtime/error.h"
#include "runtime/gpu/caller.h"

namespace nnc::runtime {
namespace {

const char* explain(int code) {
  switch (code) {
  case NNC_ERROR_WORKSPACE:
    return "the workspace is too small";
  case NNC_ERROR_WEIGHTS:
    return "the weights were not packed for this code";
  case NNC_ERROR_CPU:
    return "this CPU lacks instructions that the model was compiled for";
  case NNC_ERROR_COUNT:
    return "the model was not compiled for this number of samples";
  case NNC_ERROR_SIZE:
    return "the model cannot take these sizes";
  case NNC_ERROR_INDEX:
    return "an index lies outside its table";
  default:
    return "the model's code failed";
  }
}

} // namespace

void checkVersion(const nnc_model& model) {
  if (model.version != NNC_ABI_VERSION)
    raise(NNC_ERROR_ARGUMENT, "the model was compiled for version ", model.version,
          " of the runtime's interface, and this is version ", NNC_ABI_VERSION,
          "; compile it again");
}

void checkResult(int code) {
  if (code != NNC_OK)
    raise(code, explain(code));
}

Executor::Executor(const nnc_model& model, const nnc_pool* pool) : model_(model), pool_(pool) {
  checkVersion(model);
  if (pool != nullptr && (pool->threads < 1 || pool->parallel_for == nullptr))
    raise(NNC_ERROR_ARGUMENT, "a pool needs at least one thread and a parallel_for function");
}

Executor::~Executor() = default;

gpu::Caller& Executor::gpu() {
  if (model_.gpu == nullptr)
    raise(NNC_ERROR_ARGUMENT, model_.name, " was compiled without --device cuda");
  if (!gpu_)
    gpu_ = std::make_unique<gpu::Caller>(model_);
  return *gpu_;
}

void Executor::reserve(const nnc_function& function, size_t argumentCount) {
  arguments_.reserve(argumentCount);
  pointers_.reserve(argumentCount);
  if (function.gpu != nullptr) {
    gpu().reserve(function);
    return;
  }
  const size_t threads = pool_ != nullptr ? static_cast<size_t>(pool_->threads) : 1;
  const size_t bytes = function.workspace_bytes + threads * function.scratch_bytes;
  if (bytes > workspace_.bytes()) {
    workspace_ = {}; // so that the old and the new never exist together
    workspace_ = Buffer(bytes);
  }
}

void Executor::callOnCpu(const nnc_function& function, size_t count) {
  reserve(function, 0);
  pointers_.clear();
  for (const Argument& argument : arguments_)
    pointers_.push_back(argument.mirror != nullptr ? argument.mirror->change() : argument.pointer);
  checkResult(function.call(pointers_.data(), count, workspace_.data(), workspace_.bytes(), pool_));
}

void Executor::call(const nnc_function& function, size_t count) {
  try {
    if (function.gpu != nullptr)
      gpu().call(function, arguments_, count);
    else
      callOnCpu(function, count);
  } catch (...) {
    arguments_.clear();
    throw;
  }
  arguments_.clear();
}

void infer(Executor& executor, const nnc_model& model, Argument packed, const Inference& call,
           void* state) {
  checkInference(model, call);
  if (call.count == 0)
    return;
  executor.pass({packed})
      .pass(call.inputs, model.input_count)
      .pass(call.outputs, model.output_count)
      .passSizes(call.sizes);
  if (model.state_bytes > 0)
    executor.pass({state});
  executor.call(model.infer, call.count);
}

Buffer pack(const nnc_model& model, const float* parameters, const nnc_pool* pool) {
  if (model.pack.call == nullptr)
    raise(NNC_ERROR_ARGUMENT, model.name,
          " has its weights embedded; compile it without --weights to load others");
  Buffer packed(model.packed_bytes);
  Executor(model, pool).pass({parameters, packed.data()}).call(model.pack);
  return packed;
}

} // namespace nnc::runtime
