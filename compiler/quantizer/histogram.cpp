#include "quantizer/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nnc {
namespace {

constexpr float kSteps = 255;
/// A bin is a float's sign, its exponent and the first 5 bits of its fraction.
constexpr int kDroppedBits = 18;
constexpr size_t kBins = size_t{1} << (32 - kDroppedBits);
/// Beyond these, a range's scale or its width would not be a normal float.
constexpr float kLeastMagnitude = 1e-30F;
constexpr float kMostMagnitude = 1e38F;

/// Rounds away from zero, so that a bin's value bounds all that is in it.
size_t binOf(float value) {
  return (std::bit_cast<uint32_t>(value) + (1U << kDroppedBits) - 1) >> kDroppedBits;
}

float valueOf(size_t bin) {
  return std::bit_cast<float>(static_cast<uint32_t>(bin << kDroppedBits));
}

struct Bin {
  float value;
  double count;
};

double squaredError(std::span<const Bin> bins, QuantizedRange range) {
  const double step = range.scale();
  const double ofRounding = step * step / 12;
  double sum = 0;
  for (const auto& [value, count] : bins) {
    const double clipped = value - std::clamp(value, range.low, range.high);
    sum += count * (clipped * clipped + ofRounding);
  }
  return sum;
}

} // namespace

float QuantizedRange::scale() const {
  return (high - low) / kSteps;
}

float QuantizedRange::zeroPoint() const {
  return std::round(-low / scale());
}

Histogram::Histogram() : counts_(kBins) {}

float Histogram::add(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) {
    const float magnitude = std::abs(value);
    largest = std::max(largest, magnitude);
    if (magnitude <= kMostMagnitude)
      ++counts_[binOf(value)];
  }
  return largest;
}

QuantizedRange Histogram::bestRange() const {
  std::vector<Bin> bins;
  QuantizedRange best;
  for (size_t bin = 0; bin < kBins; ++bin) {
    const float value = valueOf(bin);
    if (counts_[bin] == 0 || std::abs(value) < kLeastMagnitude) // Zero is exact in any range.
      continue;
    bins.push_back({value, static_cast<double>(counts_[bin])});
    best = {std::min(best.low, value), std::max(best.high, value)};
  }
  // The best place for one end hardly depends on the other, so each is searched once.
  double least = squaredError(bins, best);
  for (const Bin& end : bins) {
    QuantizedRange range = best;
    (end.value < 0 ? range.low : range.high) = end.value;
    if (const double error = squaredError(bins, range); error < least) {
      least = error;
      best = range;
    }
  }
  return best;
}

} // namespace nnc
