#include "data/rounding_loss.h"

#include <algorithm>
#include <cmath>

namespace nnc::data {

bool RoundingLoss::isLarge(double value) {
  return std::abs(value) > 0x1p24;
}

void RoundingLoss::add(double value, double beside) {
  constexpr double kErrorsPerDistance = 10;
  ++count_;
  least_ = std::min(least_, value);
  most_ = std::max(most_, value);
  if (isLarge(value)) {
    const double error = std::abs(value - static_cast<float>(value));
    largestError_ = std::max(largestError_, error);
    const auto isNear = [&](double other) {
      return other != value && std::abs(other - value) < kErrorsPerDistance * error;
    };
    blurred_ += isNear(above_) || isNear(beside) ? 1 : 0;
  }
  above_ = value;
}

bool RoundingLoss::blursDifferences() const {
  constexpr double kErrorsPerRange = 1000;
  return 2 * blurred_ > count_ ||
         (most_ > least_ && most_ - least_ < kErrorsPerRange * largestError_);
}

} // namespace nnc::data
