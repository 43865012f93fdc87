#pragma once

#include "data/source.h"

#include <optional>

namespace nnc::data {

inline constexpr float kWhiteByte = 255;

/// The value that would stand for white if the array's numbers are pixels, going by an even spread
/// of its samples: 255 for whole numbers up to that, and 1 for fractions. Gives nothing for other
/// numbers, and for just 0 and 1, which could be either.
std::optional<float> measureWhite(const Source& array, const nnc_tensor& tensor);

} // namespace nnc::data
