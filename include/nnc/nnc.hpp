// Owning C++17 wrappers of <nnc/nnc.h>, which documents each call. Failures throw nnc::Error.
#ifndef NNC_NNC_HPP
#define NNC_NNC_HPP

#include <nnc/nnc.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace nnc {

class Error : public std::runtime_error {
public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}

  /// One of the NNC_ERROR_ constants.
  int code() const noexcept { return code_; }

private:
  int code_;
};

namespace detail {

inline void check(int code) {
  if (code != NNC_OK)
    throw Error(code, nnc_last_error());
}

/// For a function that writes its result through its last argument.
template <typename T, typename Function, typename... Args>
T resultOf(Function function, Args... args) {
  T result{};
  check(function(args..., &result));
  return result;
}

template <typename T, void (*Destroy)(T*)>
class Handle {
public:
  T* get() const noexcept { return object_.get(); }

protected:
  template <typename Create, typename... Args>
  explicit Handle(Create create, Args... args) : object_(resultOf<T*>(create, args...), Destroy) {}

private:
  std::unique_ptr<T, void (*)(T*)> object_;
};

} // namespace detail

class Pool : public detail::Handle<nnc_pool, nnc_pool_destroy> {
public:
  explicit Pool(int threads = 0) : Handle(nnc_pool_create, threads) {}
};

class Weights : public detail::Handle<nnc_weights, nnc_weights_destroy> {
public:
  Weights(const nnc_model& model, const std::string& path)
      : Handle(nnc_weights_load, &model, path.c_str()) {}

  const void* packed() const noexcept { return nnc_weights_packed(get()); }
  const char* metadata(const char* key) const noexcept { return nnc_weights_metadata(get(), key); }
};

class Session : public detail::Handle<nnc_session, nnc_session_destroy> {
public:
  explicit Session(const nnc_model& model, const void* packed = nullptr,
                   const nnc_pool* pool = nullptr)
      : Handle(nnc_session_create, &model, packed, pool) {}

  void infer(size_t count, const float* const* inputs, float* const* outputs) {
    detail::check(nnc_session_infer(get(), count, inputs, outputs));
  }
  void inferOnDevice(size_t count, const float* const* inputs, float* const* outputs,
                     void* stream) {
    detail::check(nnc_session_infer_on_device(get(), count, inputs, outputs, stream));
  }
  void reset() { detail::check(nnc_session_reset(get())); }
  void resetStream(size_t stream) { detail::check(nnc_session_reset_stream(get(), stream)); }

  // For any model.
  void inferAny(size_t count, const size_t* sizes, const void* const* inputs,
                void* const* outputs) {
    detail::check(nnc_session_infer_any(get(), count, sizes, inputs, outputs));
  }
  void inferOnDeviceAny(size_t count, const size_t* sizes, const void* const* inputs,
                        void* const* outputs, void* stream) {
    detail::check(nnc_session_infer_on_device_any(get(), count, sizes, inputs, outputs, stream));
  }
};

class Trainer : public detail::Handle<nnc_trainer, nnc_trainer_destroy> {
public:
  Trainer(const nnc_model& model, const nnc_optimizer& optimizer, uint64_t seed = 0,
          const nnc_pool* pool = nullptr)
      : Handle(nnc_trainer_create, &model, &optimizer, seed, pool) {}

  void load(const std::string& path, const std::vector<const char*>& reset = {}) {
    detail::check(nnc_trainer_load(get(), path.c_str(), reset.data(), reset.size()));
  }
  void measure(const nnc_batch& samples) { detail::check(nnc_trainer_measure(get(), &samples)); }

  /// Returns the loss.
  float computeGradients(const nnc_batch& batch) {
    return detail::resultOf<float>(nnc_trainer_compute_gradients, get(), &batch);
  }
  float* gradients() noexcept { return nnc_trainer_gradients(get()); }
  void applyGradients() { detail::check(nnc_trainer_apply_gradients(get())); }
  /// Returns the loss before the step.
  float step(const nnc_batch& batch) {
    return detail::resultOf<float>(nnc_trainer_step, get(), &batch);
  }
  void queueStep(const nnc_batch& batch) { detail::check(nnc_trainer_queue_step(get(), &batch)); }
  void queueStepOnDevice(const nnc_batch& batch, void* stream) {
    detail::check(nnc_trainer_queue_step_on_device(get(), &batch, stream));
  }
  /// Returns the sum of the losses of the queued samples.
  double finishSteps() { return detail::resultOf<double>(nnc_trainer_finish_steps, get()); }
  void setLearningRate(double rate) { detail::check(nnc_trainer_set_learning_rate(get(), rate)); }

  void infer(size_t count, const float* const* inputs, float* const* outputs) {
    detail::check(nnc_trainer_infer(get(), count, inputs, outputs));
  }

  // For any model.
  void measureAny(const nnc_any_batch& samples) {
    detail::check(nnc_trainer_measure_any(get(), &samples));
  }
  float computeGradientsAny(const nnc_any_batch& batch) {
    return detail::resultOf<float>(nnc_trainer_compute_gradients_any, get(), &batch);
  }
  float stepAny(const nnc_any_batch& batch) {
    return detail::resultOf<float>(nnc_trainer_step_any, get(), &batch);
  }
  void queueStepAny(const nnc_any_batch& batch) {
    detail::check(nnc_trainer_queue_step_any(get(), &batch));
  }
  void queueStepOnDeviceAny(const nnc_any_batch& batch, void* stream) {
    detail::check(nnc_trainer_queue_step_on_device_any(get(), &batch, stream));
  }
  void inferAny(size_t count, const size_t* sizes, const void* const* inputs,
                void* const* outputs) {
    detail::check(nnc_trainer_infer_any(get(), count, sizes, inputs, outputs));
  }

  void save(const std::string& path) const { detail::check(nnc_trainer_save(get(), path.c_str())); }
  void saveCheckpoint(const std::string& path) const {
    detail::check(nnc_trainer_save_checkpoint(get(), path.c_str()));
  }
  void restoreCheckpoint(const std::string& path) {
    detail::check(nnc_trainer_restore_checkpoint(get(), path.c_str()));
  }
};

} // namespace nnc

#endif
