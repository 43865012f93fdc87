#include "schedule/matrix_tiles.h"

#include "schedule/matrix.h"
#include "schedule/reduction_order.h"
#include "schedule/stage.h"

#include <algorithm>
#include <ranges>

namespace nnc {
namespace {

/// Sums reach the vector registers through memory, which takes as long as a few instructions.
constexpr int64_t kFewestSteps = 32;
/// An instruction that is emptier than this is no faster than vectors.
constexpr int64_t kFewestRows = 6;
constexpr int64_t kFewestStepsAtOnce = 6;

std::optional<MatrixInstruction> instructionFor(Value product, const Target& target) {
  const auto row = std::ranges::find_if(target.tileDots, [&](const MatrixInstruction& dot) {
    return dot.takes(product->operands[0]->dtype, product->operands[1]->dtype);
  });
  return row == target.tileDots.end() ? std::nullopt : std::optional(*row);
}

int64_t largestDivisor(int64_t number, int64_t most) {
  while (number % most != 0)
    --most;
  return most;
}

/// Tiles are loaded without tests.
bool isReadInPlace(Value product) {
  const Value input = product->operands[0];
  const std::vector<Layout::Margin> overhang = overhangOf(product, 0);
  return input->storage == Storage::Memory && input->layout.fill == 0 && !input->layout.panel &&
         !overhangs(product, 1) && isFixed(product->reduction) &&
         strideOfVariable(product, 0, product->domain().size() - 1) == 1 &&
         std::ranges::all_of(allAxes(overhang.size()), [&](size_t axis) {
           const Layout::Margin halo = input->layout.margin(axis);
           return overhang[axis].before <= halo.before && overhang[axis].after <= halo.after;
         });
}

bool runsForwards(Value product, size_t variable) {
  return std::ranges::all_of(product->maps[0],
                             [&](const Affine& index) { return index.coefficient(variable) >= 0; });
}

/// The rows and their stride. No tile may cross a place where the stride changes.
MatrixTiles rowsOf(Value product, int64_t most) {
  const Dims shape = plannedShape(product);
  Axes axes = matrixAxesOf(product)->rows;
  std::erase_if(axes, [&](size_t axis) { return shape[axis] == 1; });
  if (axes.empty())
    return {};
  const int64_t stride = strideOfVariable(product, 0, axes.back());
  int64_t run = 1;
  for (const size_t axis : std::views::reverse(axes)) {
    const bool staysEven = strideOfVariable(product, 0, axis) == run * stride &&
                           runsForwards(product, axis) &&
                           (product->shape[axis].isFixed() || axis == axes.front());
    if (!staysEven)
      return {largestDivisor(run, most), stride};
    run *= shape[axis];
  }
  return {std::min(run, most), stride};
}

} // namespace

bool gainsFromMatrixTiles(Value product, const Target& target) {
  return matrixAxesOf(product) && termsAtOnce(product) > 1 && instructionFor(product, target) &&
         termsInSample(product) >= kFewestSteps * termsAtOnce(product);
}

std::optional<MatrixTiles> matrixTilesFor(Value stage, const Target& target) {
  const Value product = anchorOf(stage);
  if (!gainsFromMatrixTiles(product, target) || product->shape != stage->shape ||
      !isReadInPlace(product))
    return std::nullopt;
  const MatrixInstruction dot = *instructionFor(product, target);
  const auto [loops, unrolled] = reductionOrderOf(product);
  const size_t innermost = joined(loops, unrolled).back();
  const int64_t depth = termsAtOnce(product);
  const Layout::Panel panel = *product->operands[1]->layout.panel;
  if (target.lanes != dot.columns || panel.size % dot.columns != 0 ||
      strideOfVariable(product, 0, product->rank() + innermost) != depth ||
      strideOfVariable(product, 1, product->rank() + innermost) != panel.rowElements() ||
      !runsForwards(product, product->rank() + innermost))
    return std::nullopt;
  MatrixTiles tiles = rowsOf(product, dot.rows);
  tiles.steps = largestDivisor(plannedReduction(product)[innermost], dot.terms / depth);
  if (tiles.rows < kFewestRows || tiles.steps < kFewestStepsAtOnce)
    return std::nullopt;
  return tiles;
}

} // namespace nnc
