#pragma once

#include "runtime/executor.h"

namespace nnc::runtime {

/// What stands behind `nnc_session`; <nnc/nnc.h> documents the calls. Failures throw nnc::Error.
class Session {
public:
  Session(const nnc_model& model, const void* packed, const nnc_pool* pool);

  const nnc_model& model() const { return model_; }
  void infer(const Inference& call);
  void inferOnDevice(const Inference& call, gpu::Handle stream);
  void reset();
  void resetStream(size_t stream);

private:
  void moveWeightsToGpu();
  void holdStreams(size_t count);

  const nnc_model& model_;
  Executor executor_;
  Argument weights_;
  gpu::Owned weightsOnGpu_;
  /// Of the streams so far.
  Buffer state_;
  size_t streams_ = 0;
};

} // namespace nnc::runtime
