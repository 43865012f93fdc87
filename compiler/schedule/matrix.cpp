#include "schedule/matrix.h"

#include "schedule/stage.h"

#include <algorithm>

namespace nnc {
namespace {

/// With fewer rows, a strip spends its time fetching the second operand.
constexpr int64_t kFewestStripRows = 14;
constexpr int64_t kMostStripRows = 64;
constexpr int64_t kWantedStrips = 8;
/// Shorter rows of weights do not repay skipping: the hardware fetches on into the next.
constexpr int64_t kFewestSkippedColumns = 256;
constexpr int64_t kMostSkippedColumns = 2048;

/// Whether each element of the first operand meets one row of the second, once.
bool isVectorTimesMatrix(Value product) {
  return matrixAxesOf(product) && !isTransform(product->operands[0]) && rowCountOf(product) == 1 &&
         product->operands[0]->dtype == DType::F32 && !overhangs(product, 0) &&
         isFixed(product->reduction) &&
         elementCount(plannedShape(product->operands[1])) ==
             elementCount(plannedSample(product)) * termsInSample(product);
}

/// The largest weights that short strips may each read again. The widest vectors use them up faster
/// than the last cache delivers them.
int64_t mostRereadBytes(const Target& target) {
  const bool vectorIsCacheLine = target.lanes == kCacheLineFloats;
  return vectorIsCacheLine ? target.level2Bytes : 4 * target.level2Bytes;
}

int64_t spareRegistersOf(Value product) {
  if (product->operands[0]->dtype == DType::U8) // Without VNNI, one holds ones.
    return 2;
  return hasNarrowOperands(product) ? 1 : 0;
}

} // namespace

std::optional<MatrixAxes> matrixAxesOf(Value node) {
  if (!node || node->op != Op::Contract || !node->operands[1]->layout.panel)
    return std::nullopt;
  const auto columns = node->maps[1][node->operands[1]->layout.panel->axis].asVariable();
  if (!columns || *columns >= node->rank() || dependsOn(node->maps[0], *columns))
    return std::nullopt;
  MatrixAxes axes{.columns = *columns};
  for (size_t axis = 0; axis < node->rank(); ++axis)
    if (axis != axes.columns)
      (dependsOn(node->maps[1], axis) ? axes.groups : axes.rows).push_back(axis);
  std::ranges::sort(axes.rows, {}, [&](size_t axis) {
    return std::tuple(node->shape[axis] != kBatch, -strideOfVariable(node, 0, axis), axis);
  });
  return axes;
}

int64_t termsAtOnce(Value product) {
  if (product->op != Op::Contract)
    return 1;
  const std::optional<Layout::Panel>& panel = product->operands[1]->layout.panel;
  return panel ? panel->depth : 1;
}

MatrixShape matrixOf(Value stage, Value product, const MatrixAxes& axes, const Dims& extents) {
  return {.rows = elementCount(pick(extents, axes.rows)),
          .columns = extents[axes.columns],
          .window = elementCount(plannedSample(product)) / elementCount(plannedSample(stage)),
          .terms = elementCount(plannedReduction(product)) / termsAtOnce(product),
          .spareRegisters = spareRegistersOf(product)};
}

int64_t bytesPerRow(Value product, const MatrixAxes& axes) {
  const int64_t rows = elementCount(pick(plannedShape(product), axes.rows));
  const int64_t operand = elementCount(plannedShape(product->operands[0]));
  const int64_t read = elementCount(plannedReduction(product)) *
                       elementCount(pick(plannedShape(product), axes.groups));
  return std::min(ceilDiv(operand, rows), read) * bytesOf(product->operands[0]->dtype);
}

Dims stripOf(Value product, const MatrixAxes& axes, const Target& target) {
  Dims strip = plannedShape(product);
  if (product->operands[1]->storage == Storage::Scratch) // Each strip would compute it again.
    return isBatched(product->operands[1]->shape) ? plannedSample(product) : strip;
  // Each strip reads all of the second operand, and each panel all of the strip's first. When both
  // outgrow the cache, long strips spare the larger one.
  const int64_t weightBytes = plannedBytes(product->operands[1]);
  const int64_t fitting = target.level2Bytes / 2 / bytesPerRow(product, axes);
  const int64_t sharing = elementCount(pick(strip, axes.rows)) / kWantedStrips;
  int64_t rows = weightBytes > mostRereadBytes(target)
                     ? kMostStripRows
                     : std::clamp(std::min(fitting, sharing), kFewestStripRows, kMostStripRows);
  Axes inner = axes.rows;
  std::ranges::sort(inner, std::greater());
  for (const size_t axis : inner) {
    const int64_t whole = strip[axis];
    strip[axis] = evenPiece(whole, rows);
    rows /= whole;
  }
  return strip;
}

Dims bandOf(Value stage, const MatrixAxes& axes, const Target& target) {
  Dims band = plannedSample(stage);
  Axes rows = axes.rows;
  std::erase_if(rows, [&](size_t axis) { return band[axis] == 1; });
  if (!rows.empty()) {
    // Panels are about two vectors wide.
    const int64_t bytes = elementCount(pick(band, rows)) * 2 * target.lanes * bytesOf(stage->dtype);
    int64_t& outermost = band[std::ranges::min(rows)];
    outermost = std::min(outermost, outermost * (target.level2Bytes / 4) / bytes);
  }
  return band;
}

int64_t rowCountOf(Value product) {
  return elementCount(pick(plannedShape(product), matrixAxesOf(product)->rows));
}

int64_t stripCountOf(Value product, const Target& target) {
  return elementCount(plannedShape(product)) /
         elementCount(stripOf(product, *matrixAxesOf(product), target));
}

bool loadsTwoVectors(Value product) {
  return product->operands[1]->layout.panel && !matrixAxesOf(product);
}

int64_t bestPanelWidth(Value product, int64_t window, const Target& target) {
  const std::optional<MatrixAxes> axes = matrixAxesOf(product);
  if (!axes)
    return target.lanes;
  const Dims whole = plannedShape(product);
  const Dims extents = isTransform(product->operands[0]) ? stripOf(product, *axes, target) : whole;
  MatrixShape matrix = matrixOf(product, product, *axes, extents);
  matrix.rows = std::max<int64_t>(matrix.rows / window, 1);
  matrix.window = window;
  return bestRegisterTile(matrix, target).vectors * target.lanes;
}

std::optional<int64_t> panelForSkipping(Value product, const Target& target) {
  if (!target.maySkipZeros || !isVectorTimesMatrix(product))
    return std::nullopt;
  const Value weights = product->operands[1];
  const int64_t columns = plannedShape(weights)[weights->layout.panel->axis];
  const int64_t panels = std::max<int64_t>(ceilDiv(columns, kMostSkippedColumns), 2);
  const int64_t width = roundUp(ceilDiv(columns, panels), kCacheLineFloats);
  if (width < kFewestSkippedColumns || plannedBytes(weights) < 3 * target.level2Bytes)
    return std::nullopt;
  return width;
}

bool skipsZeros(Value product) {
  if (!isVectorTimesMatrix(product))
    return false;
  const Value weights = product->operands[1];
  const auto [axis, width, depth] = *weights->layout.panel;
  return width >= kFewestSkippedColumns && width < plannedShape(weights)[axis] &&
         width % kCacheLineFloats == 0;
}

int64_t tileWidthOf(Value product, const MatrixShape& matrix, const Target& target) {
  const int64_t panel = product->operands[1]->layout.panel->size;
  if (skipsZeros(product))
    return panel;
  const auto suitsPanels = [&](int64_t width) {
    return panel >= matrix.columns || panel % width == 0 || width % panel == 0;
  };
  return bestRegisterTile(matrix, target, suitsPanels).vectors * target.lanes;
}

} // namespace nnc
