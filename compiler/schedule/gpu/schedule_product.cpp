#include "schedule/gpu/schedule_product.h"

#include "schedule/gpu/product_cost.h"
#include "schedule/gpu/strides.h"
#include "schedule/stage.h"

#include <algorithm>

namespace nnc::gpu {
namespace {

using Side = ProductSchedule::Side;

// Anything thinner leaves most of a matrix instruction empty.
constexpr int64_t kThinnestSide = 4;
constexpr int64_t kFewestTerms = 8;
constexpr int64_t kMostStages = 4;
constexpr int64_t kMostParts = 512;

/// The shape of a block.
struct Tile {
  int64_t rowWarps;
  int64_t rowsPerWarp;
  int64_t columnWarps;
  int64_t columnsPerWarp;
  int64_t termWarps;
};

// clang-format off
constexpr Tile kTiles[] = {
    {2, 64, 2, 64, 1}, {4, 64, 1, 64, 1}, {2, 64, 2, 32, 1}, {2, 32, 2, 64, 1}, {2, 32, 2, 32, 1},
    {2, 64, 4, 32, 1}, {4, 32, 2, 32, 1}, {2, 32, 4, 32, 1}, {4, 32, 1, 64, 1}, {1, 64, 4, 32, 1},
    // For few results, warps share the terms.
    {2, 32, 2, 32, 2}, {2, 32, 1, 32, 2}, {1, 32, 2, 32, 2}, {1, 32, 1, 32, 4}, {1, 32, 1, 32, 8},
    {2, 32, 1, 32, 4}, {1, 32, 2, 32, 4}, {2, 16, 1, 32, 4},
    {1, 16, 1, 16, 4}, {1, 16, 1, 16, 8}, {2, 16, 2, 16, 1},
    // For few rows or columns.
    {4, 32, 1, 32, 1}, {4, 32, 1, 16, 1}, {4, 32, 1, 8, 1}, {1, 32, 4, 32, 1}, {1, 16, 4, 32, 1},
    {1, 32, 1, 8, 4},  {1, 16, 1, 32, 4}};
// clang-format on

/// Sorts the product's variables into groups, sides and terms, and leaves the rest to be chosen.
ProductSchedule matricesOf(Value root, Value product) {
  const Shape domain = product->domain();
  const std::array strides{stridesThrough(product, 0), stridesThrough(product, 1)};
  const Axes terms = termVariablesOf(product);
  std::array<Side, 2> sides{Side{0}, Side{1}};
  ProductSchedule schedule;
  for (size_t axis = 0; axis < product->rank(); ++axis) {
    const bool isInFirst = dependsOn(product->maps[0], axis);
    if (isInFirst == dependsOn(product->maps[1], axis) || domain[axis] == 1)
      schedule.groups.push_back(axis);
    else
      sides[isInFirst ? 0 : 1].axes.push_back(axis);
  }

  // The terms are walked to suit an operand that is read along them, the larger if both are.
  const auto claim = [&](size_t operand) {
    return std::pair(std::ranges::count(pick(strides[operand], terms), 1) != 0,
                     plannedBytes(product->operands[operand]));
  };
  schedule.terms = outermostFirst(terms, strides[claim(1) > claim(0) ? 1 : 0], domain);
  for (Side& side : sides) {
    const Dims& own = strides[side.operand];
    side.axes = outermostFirst(side.axes, own, domain);
    const auto innermostStride = [&](const Axes& axes) {
      return axes.empty() || own[axes.back()] == 0 ? INT64_MAX : own[axes.back()];
    };
    side.isTermMajor = innermostStride(schedule.terms) <= innermostStride(side.axes);
  }

  // Results are stored along the columns.
  const Dims stored = stridesOf(root->layout, plannedShape(root)).ofAxis;
  const auto closest = [&](const Side& side) {
    return side.axes.empty() ? INT64_MAX : std::ranges::min(pick(stored, side.axes));
  };
  const size_t columns = closest(sides[0]) < closest(sides[1]) ? 0 : 1;
  schedule.columns = sides[columns];
  schedule.rows = sides[1 - columns];
  const auto count = [&](const Axes& axes) {
    return elementCount(pick(plannedDomain(product), axes));
  };
  schedule.size = {count(schedule.groups), count(schedule.rows.axes), count(schedule.columns.axes),
                   count(schedule.terms)};
  return schedule;
}

/// With no more parts or stages than have a use.
ProductSchedule tiled(ProductSchedule schedule, const Tile& tile, int64_t parts, int64_t stages) {
  const int64_t terms = schedule.size.terms;
  schedule.rows.warps = tile.rowWarps;
  schedule.rows.perWarp = tile.rowsPerWarp;
  schedule.columns.warps = tile.columnWarps;
  schedule.columns.perWarp = tile.columnsPerWarp;
  schedule.termWarps = tile.termWarps;
  schedule.slicesPerWarp = tile.termWarps == 1 && terms > 3 * ProductSchedule::kSlice ? 2 : 1;
  const int64_t allSteps = ceilDiv(terms, schedule.termsPerStage());
  schedule.parts = ceilDiv(allSteps, ceilDiv(allSteps, parts));
  schedule.stages = std::min(stages, schedule.steps() + 1);
  return schedule;
}

} // namespace

std::optional<ProductSchedule> scheduleProduct(Value root, const Gpu& gpu) {
  const Value product = anchorOf(root);
  if (!product || product->op != Op::Contract || product->dtype != DType::F32 ||
      !std::ranges::all_of(product->operands, isBuffer))
    return std::nullopt;
  const ProductSchedule matrices = matricesOf(root, product);
  const ProductSchedule::Size& size = matrices.size;
  if (std::min(size.rows, size.columns) < kThinnestSide || size.terms < kFewestTerms)
    return std::nullopt;

  std::optional<ProductSchedule> best;
  double fewestCycles = 0;
  for (const Tile& tile : kTiles) {
    for (int64_t parts = 1; parts <= kMostParts; parts += ceilDiv(parts, 8)) {
      for (int64_t stages = kMostStages; stages >= 2; --stages) { // A tie goes to the deeper.
        const ProductSchedule candidate = tiled(matrices, tile, parts, stages);
        const std::optional<double> cycles = estimateCycles(candidate, gpu);
        if (cycles && (!best || *cycles < fewestCycles)) {
          best = candidate;
          fewestCycles = *cycles;
        }
      }
    }
  }
  return best;
}

} // namespace nnc::gpu
