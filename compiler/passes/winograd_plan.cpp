#include "passes/winograd_plan.h"

#include "graph/access.h"
#include "passes/whole_numbers.h"
#include "passes/winograd_matrices.h"
#include "schedule/register_tile.h"
#include "schedule/stage.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace nnc {
namespace {

/// A register tile could not hold the transform of a third.
constexpr size_t kMostTiledWindows = 2;
constexpr int64_t kMostTileOutputs = 64;
/// Transforms are vectorized along channels, and repaid by sharing among them.
constexpr int64_t kFewestChannels = 4;

// In cycles for one vector of the transformed tensor: its arithmetic for each axis, and its way to
// the cache and back.
constexpr double kTransformCycles = 0.7;
constexpr double kRoundTripCycles = 1.5;
/// Weights are gathered from their saved layout.
constexpr double kWeightTransformCycles = 6;
/// Starting and storing a register tile, in steps of its loop.
constexpr double kTileOverheadSteps = 3;

// The largest error over the largest result, before growth, as measured on random data: that of
// the transforms, and how many terms of a sum add as much variance again.
constexpr double kTransformError = 1e-7;
constexpr double kTermsPerTransformError = 22;
/// Leaves room for chance below the 1e-5 that one layer may err by.
constexpr double kLayerErrorBudget = 6e-6;
/// Likewise below the 1e-4 of a network.
constexpr double kNetworkErrorBudget = 6e-5;
/// A direct sum errs by nearly this much, so asking for less would gain nothing.
constexpr double kLeastErrorBudget = 7e-7;
/// A gradient is summed over noisy samples, and no layer follows to magnify its error.
constexpr double kGradientErrorBudget = 1.5e-5;

/// The layers may not take sizes so small that an extent vanishes.
Dims mostAt(const Shape& shape, const Sizes& sizes) {
  Dims dims = dimsAtBounds(shape, sizes);
  for (int64_t& extent : dims)
    extent = std::max<int64_t>(extent, 1);
  return dims;
}

bool cutsTapsOf(const Convolution& convolution) {
  const Dims domain = plannedDomain(convolution.node);
  return std::ranges::all_of(convolution.windows, [&](const SlidingWindow& window) {
    return domain[window.tap] > domain[window.position];
  });
}

/// A plan as a batch of matrix products.
struct Products {
  double count = 1;
  MatrixShape matrix;
};

Products productsOf(const Convolution& convolution, const std::vector<TiledWindow>& tiled,
                    const Sizes& sizes) {
  const Value node = convolution.node;
  Dims domain = mostAt(node->domain(), sizes);
  Products products{.matrix = {.columns = domain[convolution.columns]}};
  for (const TiledWindow& each : tiled) {
    domain[each.window.position] =
        each.cutsTaps ? 1 : mostAt({each.tiles}, sizes)[0] * each.interleaved();
    domain[each.window.tap] = each.cutsTaps ? mostAt({each.tiles}, sizes)[0] : 1;
    products.count *= static_cast<double>(each.points());
  }
  for (size_t variable = 0; variable < domain.size(); ++variable) {
    if (variable >= node->rank())
      products.matrix.terms *= domain[variable];
    else if (!dependsOn(node->maps[1], variable))
      products.matrix.rows *= domain[variable];
    else if (variable != convolution.columns)
      products.count *= static_cast<double>(domain[variable]);
  }
  return products;
}

/// Transformed operands must fit in 16 bits. Sums may wrap around, as long as the result does not
/// when it is multiplied by the powers of two in the matrices.
bool isExact(const Convolution& convolution, const std::vector<TiledWindow>& tiled) {
  const auto largestIn = [&](size_t operand) {
    return static_cast<double>(magnitudeOf(*wholeRangeOf(convolution.direct->operands[operand])));
  };
  double image = largestIn(0);
  double weights = largestIn(1);
  double result = *largestSumOf(convolution.direct);
  for (const TiledWindow& each : tiled) {
    if (each.cutsTaps || each.points() > kMostIntegerWinogradPoints)
      return false;
    const WinogradMatrices matrices = integerWinogradMatrices(each.outputs, each.taps);
    image *= gainOf(matrices.image);
    weights *= gainOf(matrices.taps);
    result = std::ldexp(result, std::countr_zero(static_cast<uint64_t>(matrices.multiple)));
  }
  return std::max(image, weights) <= std::numeric_limits<int16_t>::max() &&
         result <= std::numeric_limits<int32_t>::max();
}

bool isAccurate(const Convolution& convolution, const std::vector<TiledWindow>& tiled,
                const Surroundings& around) {
  if (isInteger(convolution.node->dtype))
    return isExact(convolution, tiled);
  const MatrixShape matrix = productsOf(convolution, tiled, convolution.node->graph->sizes).matrix;
  const auto terms = static_cast<double>(std::min(matrix.terms, kLongestSum));
  double error = kTransformError * std::sqrt(1 + terms / kTermsPerTransformError);
  for (const TiledWindow& each : tiled)
    error *= winogradMatrices(each.outputs, each.taps).errorGrowth();
  if (!around.magnification)
    return error <= (tiled.front().cutsTaps ? kGradientErrorBudget : kLayerErrorBudget);
  return error <= std::clamp(kNetworkErrorBudget / *around.magnification, kLeastErrorBudget,
                             kLayerErrorBudget);
}

/// How many vectors a tensor has once its window axes are transformed.
double transformedVectors(const Convolution& convolution, const std::vector<TiledWindow>& tiled,
                          const Sizes& sizes, const Target& target) {
  Dims shape = mostAt(convolution.node->operands[0]->shape, sizes);
  shape[convolution.channelAxis] = ceilDiv(shape[convolution.channelAxis], target.lanes);
  for (const TiledWindow& each : tiled)
    shape[each.window.axis] = mostAt({each.tiles}, sizes)[0] * each.interleaved() * each.points();
  return static_cast<double>(elementCount(shape));
}

double cyclesAt(const Sizes& sizes, const Convolution& convolution,
                const std::vector<TiledWindow>& tiled, const Surroundings& around) {
  const Target& target = around.target;
  const auto [count, matrix] = productsOf(convolution, tiled, sizes);
  const auto terms = static_cast<double>(matrix.terms);
  const double vectors = count * static_cast<double>(ceilDiv(matrix.columns, target.lanes));
  const DType left = convolution.node->operands[0]->dtype;
  const DType right = tiled.empty() ? convolution.node->operands[1]->dtype : left;
  const double speedup = target.dotFor(left, right).value_or(MatrixInstruction{}).speedup;
  const double multiplying =
      count * (terms / speedup + kTileOverheadSteps) * bestRegisterTile(matrix, target).cycles;
  const double weightBytes = vectors * terms * static_cast<double>(bytesOf(right) * target.lanes);
  // Weights are prefetched, but never perfectly.
  const double fetching = weightBytes / around.weightBytesPerCycle;
  double cycles = std::max(multiplying, fetching) + std::min(multiplying, fetching) / 4;
  const double transformCycles =
      kTransformCycles * static_cast<double>(tiled.size()) + kRoundTripCycles;
  if (cutsTapsOf(convolution)) // The second operand is then an image too.
    cycles = multiplying + vectors * terms * transformCycles;
  else if (!around.weightsAreAhead)
    cycles += vectors * terms * kWeightTransformCycles + fetching;
  if (!tiled.empty())
    cycles += (transformedVectors(convolution, tiled, sizes, target) +
               vectors * static_cast<double>(matrix.rows)) *
              transformCycles;
  return cycles;
}

/// One plan serves all sizes. It is judged at the bounds and at half of them, where larger tiles
/// and their weights have less work to repay them.
WinogradPlan costed(const Convolution& convolution, std::vector<TiledWindow> tiled,
                    const Surroundings& around) {
  const Sizes& bounds = convolution.node->graph->sizes;
  Sizes halves = bounds;
  for (Sizes::Size& size : halves.others)
    size.value = ceilDiv(size.value, 2);
  double cycles = cyclesAt(bounds, convolution, tiled, around);
  if (halves != bounds)
    cycles = std::sqrt(cycles * cyclesAt(halves, convolution, tiled, around));
  return {std::move(tiled), cycles};
}

bool fitsOneTile(const std::vector<TiledWindow>& tiled) {
  int64_t outputs = 1;
  for (const TiledWindow& each : tiled)
    outputs *= each.outputs * each.interleaved();
  return outputs <= kMostTileOutputs;
}

std::vector<TiledWindow> tilingsOf(const Convolution& convolution, const SlidingWindow& window) {
  const Shape domain = convolution.node->domain();
  const bool cutsTaps = cutsTapsOf(convolution);
  const Extent& kept = domain[cutsTaps ? window.position : window.tap];
  const int64_t whole = kept.isFixed() ? kept.fixed() : 0;
  const size_t cut = cutsTaps ? window.tap : window.position;
  const int64_t longest = plannedDomain(convolution.node)[cut];
  std::vector<TiledWindow> tilings;
  // Integers have no rounding errors for later inputs to change.
  if ((window.mayBeCausal && isFloat(convolution.node->dtype)) || window.stride != 1 || whole < 2 ||
      (cutsTaps && (window.isFlipped || window.dilation != 1)))
    return tilings;
  for (int64_t size = 2; size <= longest && size + whole - 1 <= kMostWinogradPoints; ++size)
    if (cutsTaps || size % window.pooledBy == 0)
      tilings.push_back({window, cutsTaps ? whole : size, cutsTaps ? size : whole,
                         ceilDiv(domain[cut], size * window.dilation), cutsTaps});
  return tilings;
}

} // namespace

WinogradPlan directPlan(const Convolution& convolution, const Surroundings& around) {
  return costed(convolution, {}, around);
}

WinogradPlan bestPlan(const Convolution& convolution, const Surroundings& around) {
  const Value node = convolution.node;
  WinogradPlan best = directPlan(convolution, around);
  if (std::min(node->operands[0]->shape[convolution.channelAxis].fixed(),
               node->shape[convolution.columns].fixed()) < kFewestChannels)
    return best;

  std::vector<std::vector<TiledWindow>> candidates{{}};
  for (const SlidingWindow& window : convolution.windows)
    for (size_t i = 0, shorter = candidates.size(); i < shorter; ++i)
      if (candidates[i].size() < kMostTiledWindows)
        for (const TiledWindow& tiling : tilingsOf(convolution, window))
          candidates.push_back(joined(candidates[i], {tiling}));

  for (const std::vector<TiledWindow>& tiled : candidates)
    if (!tiled.empty() && fitsOneTile(tiled) && isAccurate(convolution, tiled, around))
      if (WinogradPlan plan = costed(convolution, tiled, around); plan.cycles < best.cycles)
        best = std::move(plan);
  return best;
}

} // namespace nnc
