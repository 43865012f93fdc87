#pragma once

#include "codegen/model_plan.h"
#include "data/dataset.h"
#include "driver/pictures/tiles.h"
#include "runtime/buffer.h"

#include <nnc/nnc.hpp>

namespace nnc {

/// Runs a compiled `deconvnet` on the first sample of a data set.
class Projector {
public:
  Projector(const Signature& signature, const nnc_model& model, const float* parameters,
            const data::Dataset& data, const nnc_pool* pool);

  TensorView input() const { return {inputShape_, static_cast<float*>(sample_.tensors()[0])}; }
  TensorView features() const { return {layerShape_, features_.data()}; }

  /// Writes the projection of the one activation at this offset in the features.
  void project(int64_t activation, std::span<float> projection);

private:
  void infer(std::span<float> projection);
  void requireFinite(std::span<const float> values) const;

  runtime::Buffer packed_;
  Session session_;
  Dims inputShape_;
  Dims layerShape_;
  std::vector<float> features_;
  /// All zeros between calls.
  std::vector<float> seed_;
  data::Batch sample_;
  std::string origin_;
};

} // namespace nnc
