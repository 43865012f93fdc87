#include "driver/training/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace nnc {
namespace {

constexpr int kStaleRoundsInPlateau = 2;
constexpr int kPlateaus = 5;
constexpr double kRateCut = 0.25;
/// A loss that tends to zero always falls by a large share. Gains below this share of the first
/// round's loss do not count.
constexpr double kNegligible = 1e-3;

} // namespace

double rateFactor(RateSchedule schedule, int64_t epoch, int64_t epochs) {
  if (schedule == RateSchedule::Step) {
    const int64_t thirdsDone = epoch / ((epochs + 2) / 3);
    return std::pow(0.1, thirdsDone);
  }
  if (schedule == RateSchedule::Cosine)
    return (1 +
            std::cos(std::numbers::pi * static_cast<double>(epoch) / static_cast<double>(epochs))) /
           2;
  return 1;
}

Patience::Patience(size_t parameters, size_t stepsPerEpoch) {
  const size_t stepsPerRound = std::clamp<size_t>(10'000'000 / (parameters + 1), 20, 2000);
  epochsPerRound = static_cast<int64_t>((stepsPerRound + stepsPerEpoch - 1) / stepsPerEpoch);
  tolerance = std::clamp(2e-7 * static_cast<double>(parameters), 1e-5, 1e-2);
}

void PlateauWatch::addEpoch(double loss, const Patience& patience) {
  lossSumInRound += loss;
  if (++epochsInRound < patience.epochsPerRound)
    return;
  const double mean =
      std::exchange(lossSumInRound, 0) / static_cast<double>(std::exchange(epochsInRound, 0));
  if (rounds++ == 0) {
    firstLoss = bestLoss = mean;
    return;
  }
  const double scale = std::max(std::abs(bestLoss), kNegligible * std::abs(firstLoss));
  if (mean < bestLoss - patience.tolerance * scale) {
    bestLoss = mean;
    staleRounds = 0;
  } else if (++staleRounds == kStaleRoundsInPlateau) {
    ++plateaus;
    staleRounds = 0;
  }
}

double PlateauWatch::rateFactor() const {
  return std::pow(kRateCut, plateaus);
}

bool PlateauWatch::converged() const {
  return plateaus >= kPlateaus;
}

} // namespace nnc
