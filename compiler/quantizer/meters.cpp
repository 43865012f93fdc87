#include "quantizer/meters.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc {

void MeanMeter::add(std::span<const float> values) {
  means_.resize(values.size());
  counts_.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    if (std::isfinite(values[i]))
      means_[i] += (values[i] - means_[i]) / ++counts_[i];
}

void DeviationMeter::add(std::span<const float> values, std::span<const float> reference) {
  for (size_t i = 0; i < values.size(); ++i) {
    const double right = reference[i];
    if (!std::isfinite(right))
      continue;
    const double difference = std::isfinite(values[i]) ? values[i] - right : right;
    differences_ += difference * difference;
    const double fromOldMean = right - mean_;
    mean_ += fromOldMean / ++count_;
    spread_ += fromOldMean * (right - mean_);
  }
  const auto top = static_cast<size_t>(std::ranges::max_element(values) - values.begin());
  keptTop_ += reference[top] < std::ranges::max(reference) ? 0 : 1;
}

double DeviationMeter::error() const {
  const double size = spread_ > 0 ? spread_ : count_ * mean_ * mean_;
  return std::sqrt(differences_ / std::max<double>(size, std::numeric_limits<float>::min()));
}

} // namespace nnc
