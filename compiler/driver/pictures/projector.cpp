#include "driver/pictures/projector.h"

#include "runtime/executor.h"
#include "runtime/weights_file.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

/// As a fraction of a projection's largest magnitude.
constexpr double kNegligible = 1e-4;

/// Fast convolutions leave rounding errors where the exact result is zero, which would hide the
/// bounds of the receptive field.
void zeroNegligible(std::span<float> values) {
  const double least =
      kNegligible * Shading::aroundZero({{std::ssize(values)}, values.data()}).white;
  std::ranges::replace_if(values, [&](float value) { return std::abs(value) < least; }, 0.0F);
}

} // namespace

Projector::Projector(const Signature& signature, const nnc_model& model, const float* parameters,
                     const data::Dataset& data, const nnc_pool* pool)
    : packed_(runtime::pack(model, parameters, pool)), session_(model, packed_.data(), pool),
      inputShape_(sampleShapeOf(signature.inputs[0].shape)),
      layerShape_(sampleShapeOf(signature.outputs[0].shape)), features_(elementCount(layerShape_)),
      seed_(features_.size()) {
  if (data.size() == 0)
    fail("--input has no samples");
  data.read(std::array{size_t{0}}, sample_);
  origin_ = data.origin(0);
  requireFinite(input().values());
  // The features do not depend on the seed.
  std::vector<float> ignored(elementCount(inputShape_));
  infer(ignored);
  requireFinite(features_);
}

void Projector::project(int64_t activation, std::span<float> projection) {
  seed_[activation] = 1;
  infer(projection);
  seed_[activation] = 0;
  requireFinite(projection);
  zeroNegligible(projection);
}

void Projector::infer(std::span<float> projection) {
  std::vector<const float*> inputs;
  for (const void* tensor : sample_.tensors())
    inputs.push_back(static_cast<const float*>(tensor));
  inputs.push_back(seed_.data());
  session_.infer(1, inputs.data(), std::array{features_.data(), projection.data()}.data());
}

void Projector::requireFinite(std::span<const float> values) const {
  if (!runtime::allFinite(values))
    fail("{} gives values that are not finite, which cannot be drawn", origin_);
}

} // namespace nnc
