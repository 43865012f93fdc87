// The C boundary: checks pointers, and turns exceptions into codes and messages.

#include "runtime/cpu_count.h"
#include "runtime/error.h"
#include "runtime/session.h"
#include "runtime/thread_pool.h"
#include "runtime/trainer.h"

#include <cstdio>

using namespace nnc::runtime;

struct nnc_weights {
  Buffer packed;
  Metadata metadata;
};

struct nnc_session : Session {
  using Session::Session;
};

struct nnc_trainer : Trainer {
  using Trainer::Trainer;
};

namespace {

/// Fixed in size, so that reporting an error cannot fail.
thread_local char lastError[2048];

int report(int code, const char* message) {
  std::snprintf(lastError, sizeof lastError, "%s", message);
  return code;
}

template <typename... T>
bool noneNull(T*... pointers) {
  return ((pointers != nullptr) && ...);
}

template <typename Action>
int guarded(bool hasArguments, Action action) noexcept {
  if (!hasArguments)
    return report(NNC_ERROR_ARGUMENT, "a required argument is null");
  try {
    action();
    return NNC_OK;
  } catch (const nnc::Error& error) {
    return report(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return report(NNC_ERROR_SYSTEM, "out of memory");
  } catch (const std::exception& error) {
    return report(NNC_ERROR_SYSTEM, error.what());
  }
}

template <typename T>
void storeIfWanted(T* destination, T value) {
  if (destination != nullptr)
    *destination = value;
}

/// Hands a batch of floats to the function that takes any.
template <typename... Rest>
int withFloats(int (*function)(nnc_trainer*, const nnc_any_batch*, Rest...), nnc_trainer* trainer,
               const nnc_batch* batch, Rest... rest) {
  nnc_any_batch general{};
  const int status =
      guarded(noneNull(trainer, batch), [&] { general = generalized(trainer->model(), *batch); });
  return status != NNC_OK ? status : function(trainer, &general, rest...);
}

} // namespace

const char* nnc_last_error() {
  return lastError;
}

size_t nnc_type_bytes(int type) {
  return elementType(type).bytes;
}

int nnc_pool_create(int threads, nnc_pool** pool) {
  return guarded(noneNull(pool),
                 [&] { *pool = new ThreadPool(threads == 0 ? usableCores() : threads); });
}

void nnc_pool_destroy(nnc_pool* pool) {
  delete static_cast<ThreadPool*>(pool);
}

int nnc_weights_load(const nnc_model* model, const char* path, nnc_weights** weights) {
  return guarded(noneNull(model, path, weights), [&] {
    checkVersion(*model);
    auto [block, metadata] = readParameters(*model, path);
    *weights = new nnc_weights{pack(*model, block.floats()), std::move(metadata)};
  });
}

const void* nnc_weights_packed(const nnc_weights* weights) {
  return noneNull(weights) ? weights->packed.data() : nullptr;
}

const char* nnc_weights_metadata(const nnc_weights* weights, const char* key) {
  if (!noneNull(weights, key))
    return nullptr;
  const auto entry = weights->metadata.find(key);
  return entry != weights->metadata.end() ? entry->second.c_str() : nullptr;
}

void nnc_weights_destroy(nnc_weights* weights) {
  delete weights;
}

int nnc_session_create(const nnc_model* model, const void* packed, const nnc_pool* pool,
                       nnc_session** session) {
  return guarded(noneNull(model, session),
                 [&] { *session = new nnc_session(*model, packed, pool); });
}

int nnc_session_infer(nnc_session* session, size_t count, const float* const* inputs,
                      float* const* outputs) {
  return guarded(noneNull(session),
                 [&] { session->infer(generalized(session->model(), count, inputs, outputs)); });
}

int nnc_session_infer_any(nnc_session* session, size_t count, const size_t* sizes,
                          const void* const* inputs, void* const* outputs) {
  return guarded(noneNull(session), [&] { session->infer({count, sizes, inputs, outputs}); });
}

int nnc_session_infer_on_device(nnc_session* session, size_t count, const float* const* inputs,
                                float* const* outputs, void* stream) {
  return guarded(noneNull(session), [&] {
    session->inferOnDevice(generalized(session->model(), count, inputs, outputs), stream);
  });
}

int nnc_session_infer_on_device_any(nnc_session* session, size_t count, const size_t* sizes,
                                    const void* const* inputs, void* const* outputs, void* stream) {
  return guarded(noneNull(session),
                 [&] { session->inferOnDevice({count, sizes, inputs, outputs}, stream); });
}

int nnc_session_reset(nnc_session* session) {
  return guarded(noneNull(session), [&] { session->reset(); });
}

int nnc_session_reset_stream(nnc_session* session, size_t stream) {
  return guarded(noneNull(session), [&] { session->resetStream(stream); });
}

void nnc_session_destroy(nnc_session* session) {
  delete session;
}

int nnc_trainer_create(const nnc_model* model, const nnc_optimizer* optimizer, uint64_t seed,
                       const nnc_pool* pool, nnc_trainer** trainer) {
  return guarded(noneNull(model, optimizer, trainer),
                 [&] { *trainer = new nnc_trainer(*model, *optimizer, seed, pool); });
}

int nnc_trainer_load(nnc_trainer* trainer, const char* path, const char* const* reset,
                     size_t reset_count) {
  return guarded(noneNull(trainer, path), [&] {
    requireBuffers(reset, reset_count, "the name to reset at index");
    trainer->load(path, std::vector<std::string>(reset, reset + reset_count));
  });
}

int nnc_trainer_measure(nnc_trainer* trainer, const nnc_batch* samples) {
  return withFloats(nnc_trainer_measure_any, trainer, samples);
}

int nnc_trainer_measure_any(nnc_trainer* trainer, const nnc_any_batch* samples) {
  return guarded(noneNull(trainer, samples),
                 [&] { trainer->measure([&](const BatchVisitor& visit) { visit(*samples); }); });
}

int nnc_trainer_compute_gradients(nnc_trainer* trainer, const nnc_batch* batch, float* loss) {
  return withFloats(nnc_trainer_compute_gradients_any, trainer, batch, loss);
}

int nnc_trainer_compute_gradients_any(nnc_trainer* trainer, const nnc_any_batch* batch,
                                      float* loss) {
  return guarded(noneNull(trainer, batch),
                 [&] { storeIfWanted(loss, trainer->computeGradients(*batch)); });
}

float* nnc_trainer_gradients(nnc_trainer* trainer) {
  float* gradients = nullptr;
  guarded(noneNull(trainer), [&] { gradients = trainer->gradients(); });
  return gradients;
}

int nnc_trainer_apply_gradients(nnc_trainer* trainer) {
  return guarded(noneNull(trainer), [&] { trainer->applyGradients(); });
}

int nnc_trainer_step(nnc_trainer* trainer, const nnc_batch* batch, float* loss) {
  return withFloats(nnc_trainer_step_any, trainer, batch, loss);
}

int nnc_trainer_step_any(nnc_trainer* trainer, const nnc_any_batch* batch, float* loss) {
  return guarded(noneNull(trainer, batch), [&] { storeIfWanted(loss, trainer->step(*batch)); });
}

int nnc_trainer_queue_step(nnc_trainer* trainer, const nnc_batch* batch) {
  return withFloats(nnc_trainer_queue_step_any, trainer, batch);
}

int nnc_trainer_queue_step_any(nnc_trainer* trainer, const nnc_any_batch* batch) {
  return guarded(noneNull(trainer, batch), [&] { trainer->queueStep(*batch); });
}

int nnc_trainer_queue_step_on_device(nnc_trainer* trainer, const nnc_batch* batch, void* stream) {
  return withFloats(nnc_trainer_queue_step_on_device_any, trainer, batch, stream);
}

int nnc_trainer_queue_step_on_device_any(nnc_trainer* trainer, const nnc_any_batch* batch,
                                         void* stream) {
  return guarded(noneNull(trainer, batch), [&] { trainer->queueStepOnDevice(*batch, stream); });
}

int nnc_trainer_finish_steps(nnc_trainer* trainer, double* loss_sum) {
  return guarded(noneNull(trainer), [&] {
    trainer->finishSteps();
    storeIfWanted(loss_sum, trainer->takeLossSum());
  });
}

int nnc_trainer_set_learning_rate(nnc_trainer* trainer, double rate) {
  return guarded(noneNull(trainer), [&] { trainer->setLearningRate(rate); });
}

int nnc_trainer_infer(nnc_trainer* trainer, size_t count, const float* const* inputs,
                      float* const* outputs) {
  return guarded(noneNull(trainer),
                 [&] { trainer->infer(generalized(trainer->model(), count, inputs, outputs)); });
}

int nnc_trainer_infer_any(nnc_trainer* trainer, size_t count, const size_t* sizes,
                          const void* const* inputs, void* const* outputs) {
  return guarded(noneNull(trainer), [&] { trainer->infer({count, sizes, inputs, outputs}); });
}

int nnc_trainer_save(const nnc_trainer* trainer, const char* path) {
  return guarded(noneNull(trainer, path), [&] { trainer->save(path); });
}

int nnc_trainer_save_checkpoint(const nnc_trainer* trainer, const char* path) {
  return guarded(noneNull(trainer, path), [&] { trainer->saveCheckpoint(path); });
}

int nnc_trainer_restore_checkpoint(nnc_trainer* trainer, const char* path) {
  return guarded(noneNull(trainer, path), [&] { trainer->restoreCheckpoint(path); });
}

void nnc_trainer_destroy(nnc_trainer* trainer) {
  delete trainer;
}
