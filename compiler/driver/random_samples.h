#pragma once

#include "runtime/buffer.h"

#include <nnc/nnc.h>

#include <vector>

namespace nnc {

/// Seeded random values for a model's inputs and labels, and room for its outputs. An input whose
/// elements may be indices is all zeros, the one index that every table has.
class RandomSamples {
public:
  RandomSamples(const nnc_model& model, size_t count, std::vector<size_t> sizes);

  nnc_any_batch batch() const {
    return {count_, sizes_.data(), pointers_.data(), outputs() + outputCount_};
  }
  void* const* outputs() const { return pointers_.data() + inputCount_; }
  /// The inputs, the outputs, then the labels.
  const std::vector<runtime::Buffer>& tensors() const { return tensors_; }

private:
  size_t count_;
  std::vector<size_t> sizes_;
  size_t inputCount_;
  size_t outputCount_;
  std::vector<runtime::Buffer> tensors_;
  std::vector<void*> pointers_;
};

} // namespace nnc
