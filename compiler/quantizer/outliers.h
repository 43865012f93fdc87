#pragma once

#include <cstddef>
#include <vector>

namespace nnc {

/// For each sample, the largest magnitude in each of some tensors.
using Magnitudes = std::vector<std::vector<float>>;

/// The numbers of the few samples that in some tensor are many times as large as most others. A
/// range that covered them would leave the others with only a few steps.
std::vector<size_t> findOutliers(const Magnitudes& samples);

} // namespace nnc
