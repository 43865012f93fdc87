#include "data/pixel_scale.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace nnc::data {

std::optional<float> measureWhite(const Source& array, const nnc_tensor& tensor) {
  constexpr size_t kMaxSamples = 256;
  const size_t samples = std::min(kMaxSamples, array.size());
  std::vector<float> values(tensor.size);
  float largest = 0;
  bool hasFractions = false;
  for (size_t i = 0; i < samples; ++i) {
    array.read(i * array.size() / samples, values.data());
    for (const float value : values) {
      if (std::isnan(value) || value < 0 || value > kWhiteByte)
        return std::nullopt;
      largest = std::max(largest, value);
      hasFractions |= value != std::floor(value);
    }
  }
  if (hasFractions == (largest > 1))
    return std::nullopt;
  return hasFractions ? 1 : kWhiteByte;
}

} // namespace nnc::data
