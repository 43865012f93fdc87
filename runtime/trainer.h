#pragma once

#include "runtime/gpu/step_queue.h"
#include "runtime/measure.h"
#include "runtime/weights_file.h"

#include <utility>

namespace nnc::runtime {

/// What stands behind `nnc_trainer`; <nnc/nnc.h> documents the calls. Failures throw nnc::Error,
/// and leave the weights as they were.
class Trainer {
public:
  Trainer(const nnc_model& model, const nnc_optimizer& optimizer, uint64_t seed,
          const nnc_pool* pool);

  void load(const std::string& path, std::span<const std::string> reset);
  void measure(const BatchSource& source);

  /// For a batch that is split among trainers, `firstSample` is where this part of it starts.
  float computeGradients(const nnc_any_batch& batch, size_t firstSample = 0,
                         const nnc_listener* listener = nullptr);
  /// Takes the place of `computeGradients` for an empty part of a batch.
  void zeroGradients();
  float* gradients();
  void applyGradients();
  float step(const nnc_any_batch& batch);
  void setLearningRate(double rate);

  void queueStep(const nnc_any_batch& batch);
  void queueStepOnDevice(const nnc_any_batch& batch, gpu::Handle stream);
  void finishSteps();
  /// The sum of the samples' losses in the queued steps that have finished since the last time.
  double takeLossSum() { return std::exchange(lossSum_, 0); }

  void infer(const Inference& call);

  const nnc_model& model() const { return model_; }
  /// Throws unless every parameter has its values.
  void requireParameters() const;
  std::span<const float> parameters() const {
    return {state_.parameters.read(), model_.parameters_size};
  }
  std::span<float> changeParameters();
  /// Saved with the weights.
  Metadata& metadata() { return state_.metadata; }
  void save(const std::string& path) const;

  /// What a checkpoint holds for the caller.
  struct Attachment {
    std::string notes;
    /// A second block of parameters, or none.
    Buffer kept;
  };

  void saveCheckpoint(const std::string& path, const std::string& notes = {},
                      const float* kept = nullptr) const;
  Attachment restoreCheckpoint(const std::string& path);

private:
  /// All that a checkpoint restores.
  struct State {
    Mirror parameters;
    /// SGD's velocity, or Adam's first and second moments.
    std::vector<Mirror> moments;
    Metadata metadata;
    uint64_t seed = 0;
    /// How often gradients were computed, which decides dropout, and how often they were applied.
    uint64_t batches = 0;
    uint64_t steps = 0;
  };

  State freshState(Buffer parameters, Metadata metadata, uint64_t seed) const;
  void adopt(State state, std::vector<const nnc_parameter*> unset);
  const nnc_function& update() const;
  void checkBatch(const nnc_any_batch& batch) const;
  void checkCount(const nnc_any_batch& batch) const;
  std::array<int32_t, 2> dropoutArgument(size_t firstSample) const;
  static void requireFiniteLoss(float loss);
  void requireFinite(float loss);
  void queueOnGpu(const nnc_any_batch& batch, std::optional<gpu::Handle> stream);
  float finishOldestStep();
  float stepOnGpu(const nnc_any_batch& batch);
  void finishBatch();
  double gradientNorm();
  TensorTable checkpointTensors(const State& state, float* kept) const;

  const nnc_model& model_;
  const nnc_training& training_;
  nnc_optimizer optimizer_;
  Executor executor_;
  State state_;
  /// Those without values: they are still to be measured, or to be loaded.
  std::vector<const nnc_parameter*> unset_;

  Mirror gradients_;
  bool hasGradients_ = false;
  /// The caller has their address, and may read or change them whenever they have been computed.
  bool gradientsAreShared_ = false;
  /// The statistics before and after computing gradients.
  std::vector<float> savedStatistics_;
  std::vector<float> statistics_;

  Mirror packed_;
  bool packedIsCurrent_ = false;

  /// Only for a model on a GPU.
  std::optional<gpu::StepQueue> queue_;
  double lossSum_ = 0;
};

} // namespace nnc::runtime
