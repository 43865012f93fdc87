#include "quantizer/outliers.h"

#include <algorithm>
#include <set>

namespace nnc {
namespace {

/// An outlier is so many times as large as all of this share of the samples.
constexpr float kOutlierFactor = 8;
constexpr double kUsualShare = 0.8;

} // namespace

std::vector<size_t> findOutliers(const Magnitudes& samples) {
  // Blank samples count as one, so that many of them do not make outliers of the real ones.
  const std::set<std::vector<float>> distinct(samples.begin(), samples.end());
  const auto last = static_cast<double>(distinct.size() - 1);
  std::set<size_t> outliers;
  for (size_t tensor = 0; tensor < samples.front().size(); ++tensor) {
    std::vector<float> sorted(distinct.size());
    std::ranges::transform(distinct, sorted.begin(), [&](const auto& x) { return x[tensor]; });
    std::ranges::sort(sorted);
    const float usual = sorted[static_cast<size_t>(kUsualShare * last)];
    for (size_t sample = 0; sample < samples.size() && usual > 0; ++sample)
      if (samples[sample][tensor] > kOutlierFactor * usual)
        outliers.insert(sample);
  }
  if (2 * outliers.size() >= distinct.size())
    return {};
  return {outliers.begin(), outliers.end()};
}

} // namespace nnc
