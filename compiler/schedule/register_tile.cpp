#include "schedule/register_tile.h"

#include "graph/layout.h"
#include "schedule/costs.h"
#include "support/arithmetic.h"

#include <algorithm>

namespace nnc {
namespace {

/// Rows that cross the edge of a map each need an address register.
constexpr int64_t kMostRows = 14;
/// These pass over a panel only once or twice.
constexpr int64_t kFewRows = 8;
/// From this many terms on, a panel wider than two cache lines fills any L1.
constexpr int64_t kLongSum = 256;

double cyclesOfStep(int64_t broadcasts, int64_t vectors, const Target& target) {
  if (broadcasts == 0 || vectors == 0)
    return 0;
  const auto multiplyAdds =
      static_cast<double>(std::max(broadcasts * vectors, target.multiplyAddsInFlight));
  const auto loads = static_cast<double>(broadcasts + vectors);
  return std::max(multiplyAdds / cost::kMultiplyAddsPerCycle, loads / cost::kLoadsPerCycle) +
         loads * cost::kCyclesPerLoad + cost::kCyclesPerStep;
}

double cyclesOf(const MatrixShape& matrix, int64_t rows, int64_t vectors, const Target& target) {
  const auto cyclesOfPanel = [&](int64_t width) {
    const int64_t fullTiles = matrix.rows / rows;
    return static_cast<double>(fullTiles) * cyclesOfStep(rows * matrix.window, width, target) +
           cyclesOfStep(matrix.rows % rows * matrix.window, width, target);
  };
  const int64_t allVectors = ceilDiv(matrix.columns, target.lanes);
  const int64_t fullPanels = allVectors / vectors;
  return static_cast<double>(fullPanels) * cyclesOfPanel(vectors) +
         cyclesOfPanel(allVectors % vectors) * cost::kShortPanelFactor;
}

bool fits(const MatrixShape& matrix, int64_t rows, int64_t vectors, const Target& target) {
  const int64_t broadcasts = rows * matrix.window;
  // A single broadcast multiplies straight from memory; several keep the vectors in registers.
  const int64_t operands = broadcasts == 1 ? 2 : vectors + 1;
  return broadcasts * vectors + operands + matrix.spareRegisters <= target.registers;
}

/// Each tile passes over a whole panel while the next is fetched, so both should stay in L2.
bool panelsOutgrowCache(const MatrixShape& matrix, int64_t vectors, const Target& target) {
  const int64_t termsInCache = target.level2Bytes / (target.lanes * int64_t{sizeof(float)});
  return matrix.terms <= termsInCache / 2 && matrix.terms * vectors > termsInCache / 3;
}

/// A panel that does not fit in L1 streams from L2 for each tile, and from further away for the
/// first. Both keep up with two cache lines a step, and narrower panels give threads more to share.
bool outrunsCache(const MatrixShape& matrix, int64_t vectors, const Target& target) {
  const int64_t width = vectors * target.lanes;
  return width > 2 * kCacheLineFloats && width < matrix.columns && matrix.window == 1 &&
         matrix.terms >= kLongSum;
}

/// Two vectors are the fewest that keep the loads behind the multiply-adds.
bool isNeedlesslyWide(const MatrixShape& matrix, int64_t vectors, const Target& target) {
  return vectors > 2 && matrix.rows > kFewRows &&
         (panelsOutgrowCache(matrix, vectors, target) || outrunsCache(matrix, vectors, target));
}

} // namespace

RegisterTile bestRegisterTile(const MatrixShape& matrix, int64_t vectors, const Target& target) {
  RegisterTile best{1, vectors, cyclesOf(matrix, 1, vectors, target)};
  const int64_t mostRows = std::min(matrix.rows, std::max(kMostRows, target.multiplyAddsInFlight));
  for (int64_t rows = 2; rows <= mostRows && fits(matrix, rows, vectors, target); ++rows)
    if (const double cycles = cyclesOf(matrix, rows, vectors, target); cycles < best.cycles)
      best = {rows, vectors, cycles};
  return best;
}

RegisterTile bestRegisterTile(const MatrixShape& matrix, const Target& target,
                              const std::function<bool(int64_t)>& allows) {
  RegisterTile best = bestRegisterTile(matrix, 1, target);
  const int64_t allVectors = ceilDiv(matrix.columns, target.lanes);
  for (int64_t vectors = 2; vectors <= allVectors && fits(matrix, 1, vectors, target); ++vectors)
    if (const RegisterTile tile = bestRegisterTile(matrix, vectors, target);
        tile.cycles < best.cycles && !isNeedlesslyWide(matrix, vectors, target) &&
        (!allows || allows(vectors * target.lanes)))
      best = tile;
  return best;
}

} // namespace nnc
