#pragma once

#include "codegen/jit.h"
#include "data/dataset.h"
#include "runtime/gpu/caller.h"

namespace nnc {

/// A copy of a data set in a GPU's memory, from which the GPU itself makes the batches.
///
/// A generated kernel gathers the samples of many batches at a time into a window, in the order of
/// the epoch. A batch is then a part of that window.
class ResidentData {
public:
  /// Null unless it takes at most half of the memory that is free on the GPU of `model`.
  static std::unique_ptr<ResidentData> ifItFits(const data::Dataset& data, const nnc_model& model,
                                                size_t batch);

  ResidentData(const data::Dataset& data, const nnc_model& model, size_t batch);

  /// Begins a pass over a whole number of batches. The steps of the last one must have finished.
  void start(std::span<const size_t> samples, size_t batchSize);
  /// Points into the GPU's memory, and is to be read in the order of `stream`.
  nnc_any_batch next();
  runtime::gpu::Handle stream() { return caller_.ownStream(); }

private:
  /// An input or label.
  struct Tensor {
    size_t sampleBytes;
    runtime::gpu::Owned all;
    runtime::gpu::Owned window;
  };

  void upload(const data::Dataset& data, size_t sizeCount);
  void fillWindow();

  size_t inputCount_;
  size_t windowSamples_;
  std::vector<size_t> sizes_;
  std::vector<int32_t> order_;
  size_t batchSize_ = 0;
  /// Positions in `order_`.
  size_t taken_ = 0;
  size_t windowStart_ = 0;
  size_t windowEnd_ = 0;
  std::vector<const void*> batch_;

  JitModel gather_;
  runtime::gpu::Caller caller_;
  std::vector<Tensor> tensors_;
};

} // namespace nnc
