#pragma once

#include "runtime/gpu/caller.h"

#include <nnc/nnc.h>

#include <array>

namespace nnc::runtime::gpu {

/// Runs training steps on a GPU without waiting for them. A step is one graph: gradients, a guard
/// against values that are not finite, and the update. Its batch is copied during the step before.
class StepQueue {
public:
  /// What changes from step to step, besides the batch.
  struct Settings {
    /// See nnc_gpu::guard.
    alignas(kArgumentAlignment) std::array<float, NNC_RATE_COUNT> rates;
    alignas(kArgumentAlignment) std::array<int32_t, 2> dropout;
  };

  /// What the steps work on.
  struct State {
    Mirror& parameters;
    Mirror& gradients;
    std::span<Mirror> moments;
    const nnc_function& update;
  };

  struct Report {
    float loss = 0;
    /// Such a step has changed nothing.
    bool wasRejected = false;
    bool hasBadIndex = false;
    size_t samples = 0;
  };

  StepQueue(const nnc_model& model, Caller& caller);

  bool isEmpty() const { return finished_ == queued_; }
  bool isFull() const { return queued_ - finished_ == slots_.size(); }

  /// With a stream, the batch is in the GPU's memory, and is read in that stream's order.
  void push(const State& state, const Settings& settings, const nnc_any_batch& batch,
            std::optional<Handle> stream);
  /// Waits for the oldest step.
  Report pop();

private:
  /// One step runs, one waits behind it, and the host fills the third.
  static constexpr size_t kSlots = 3;

  /// What a step's kernels leave for the host.
  struct Outcome {
    float loss;
    float skip;
    alignas(kArgumentAlignment) int32_t fault;
  };

  struct Slot {
    /// Both hold the settings and then the batch.
    Owned pinned;
    Owned onDevice;
    /// Pinned too, so that kernels can write it.
    Owned outcome;
    Owned copied;
    Owned done;
    size_t samples = 0;
  };

  void copyIn(Slot& slot, const Settings& settings, const Run& run, const nnc_any_batch& batch,
              std::optional<Handle> stream);
  std::vector<Call> callsOfStep(const State& state, const Slot& slot, const Run& run,
                                bool clips) const;

  const nnc_model& model_;
  Caller& caller_;
  const Device& device_;
  Owned copyStream_;
  Owned batchIsReady_;
  /// Where each input and label lies in a slot.
  std::vector<size_t> offsets_;
  std::array<Slot, kSlots> slots_;
  size_t queued_ = 0;
  size_t finished_ = 0;

  // What the functions of a step hand to each other.
  Owned savedStatistics_;
  Owned loss_;
  Owned sumOfSquares_;
  Owned rates_;
};

} // namespace nnc::runtime::gpu
