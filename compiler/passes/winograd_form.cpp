#include "passes/winograd_form.h"

#include "graph/access.h"
#include "graph/build.h"
#include "passes/analysis.h"
#include "passes/winograd_check.h"
#include "passes/winograd_matrices.h"
#include "schedule/matrix.h"

#include <algorithm>
#include <bit>

namespace nnc {
namespace {

/// All rows are then one strip, whose product has to stay in cache.
constexpr int64_t kMostRowsForScratchWeights = 256;

Value constantOf(Value like, const Matrix& matrix) {
  std::vector<double> values;
  for (const std::vector<double>& row : matrix)
    values = joined(values, row);
  return constant(*like->graph, {std::ssize(matrix), std::ssize(matrix.front())}, values,
                  like->dtype);
}

/// A matrix to apply along one axis, to `tiles` tiles that start `step` apart from `offset`.
struct AxisTransform {
  size_t axis;
  Matrix matrix;
  Extent tiles = 1;
  int64_t step = 0;
  int64_t offset = 0;
  /// The tiles are cut from every so many elements, once for each phase.
  int64_t dilation = 1;
};

/// Each transformed axis comes to count tiles. New axes follow all others: first the phases of
/// those that are dilated, then the rows of each matrix.
Value transformTiles(Value x, const std::vector<AxisTransform>& transforms) {
  // The first step does all reading outside `x`, where a halo can take it.
  Shape shape = x->shape;
  IndexMap map = variables(x->rank());
  for (const AxisTransform& each : transforms) {
    shape[each.axis] = (each.tiles - 1) * each.step + std::ssize(each.matrix.front());
    map[each.axis] = map[each.axis] * each.dilation + each.offset;
    if (each.dilation > 1) {
      map[each.axis] = map[each.axis] + Affine::variable(shape.size());
      shape.emplace_back(each.dilation);
    }
  }
  for (const AxisTransform& each : transforms) {
    const size_t row = shape.size();
    IndexMap inTile = variables(row);
    inTile[each.axis] = inTile[each.axis] * each.step + Affine::variable(row + 1);
    map = substitute(map, inTile);
    shape[each.axis] = each.tiles;
    shape.emplace_back(std::ssize(each.matrix));
    x = contract(x, map, constantOf(x, each.matrix), variables(2, row), shape,
                 {std::ssize(each.matrix.front())});
    map = variables(x->rank());
  }
  return x;
}

/// The element of `x` that each element of `transformTiles` would be if the matrices were
/// identities.
IndexMap tilesOf(Value x, const std::vector<AxisTransform>& transforms) {
  IndexMap map = variables(x->rank());
  size_t phase = x->rank();
  size_t row = phase + std::ranges::count_if(
                           transforms, [](const AxisTransform& each) { return each.dilation > 1; });
  for (const AxisTransform& each : transforms) {
    Affine& index = map[each.axis];
    index = (index * each.step + Affine::variable(row++)) * each.dilation + each.offset;
    if (each.dilation > 1)
      index = index + Affine::variable(phase++);
  }
  return map;
}

/// Turns the axis `points` of `x` into the outputs of each tile along `axis`, as the axis after it.
Value transformBack(Value x, size_t points, size_t axis, const Matrix& matrix) {
  Shape shape = x->shape;
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(points));
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis) + 1, std::ssize(matrix));
  IndexMap map = variables(x->rank());
  for (size_t i = axis + 1; i < points; ++i)
    map[i] = Affine::variable(i + 1);
  map[points] = Affine::variable(x->rank());
  return contract(x, map, constantOf(x, matrix), {Affine::variable(axis + 1), map[points]}, shape,
                  {x->shape[points]});
}

class WinogradBuilder {
public:
  WinogradBuilder(const Convolution& convolution, std::vector<TiledWindow> tiled,
                  const Surroundings& around)
      : convolution_(convolution), node_(convolution.node), tiled_(std::move(tiled)),
        around_(around), weights_(plainOperand(node_, 1)) {
    std::ranges::sort(tiled_, {}, [](const TiledWindow& each) { return each.window.position; });
    for (const TiledWindow& each : tiled_)
      matrices_.push_back(
          (isExact() ? integerWinogradMatrices : winogradMatrices)(each.outputs, each.taps));
  }

  Value build(Value bias) const {
    const Value sums = product();
    Value y = sums;
    for (size_t i = 0; i < tiled_.size(); ++i)
      y = transformBack(y, sums->rank() - tiled_.size() + i, tiled_[i].window.position + i,
                        matrices_[i].output);
    if (isExact())
      return withoutMultiples(untiled(y));
    // In this order, the product is the last Scratch stage of its kernel.
    return elementwise(Op::Checked, {floorFor(sums, y->shape), bias, untiled(y), directSum()});
  }

private:
  bool cutsTaps() const { return tiled_.front().cutsTaps; }

  bool isExact() const { return isInteger(node_->dtype); }

  /// Multiplying by the inverse of an odd number undoes it even after a sum has wrapped around.
  Value withoutMultiples(Value y) const {
    uint32_t multiple = 1;
    for (const WinogradMatrices& matrices : matrices_)
      multiple *= matrices.multiple;
    const uint32_t powerOfTwo = 1U << std::countr_zero(multiple);
    const uint32_t odd = multiple / powerOfTwo;
    uint32_t inverse = 1;
    while (inverse * odd != 1) // Each step doubles the bits that are right.
      inverse *= 2 - inverse * odd;
    return y * static_cast<int32_t>(inverse) / powerOfTwo;
  }

  /// Puts the outputs of the tiles side by side.
  Value untiled(Value y) const {
    Shape padded = node_->shape;
    for (size_t i = 0; i < tiled_.size(); ++i) {
      const size_t axis = tiled_[i].window.position;
      padded[axis] = y->shape[axis + i] * tiled_[i].outputs * tiled_[i].interleaved();
    }
    y = reshape(withPhasesInPlace(y), padded);
    return padded == node_->shape ? y : view(y, node_->shape, variables(y->rank()));
  }

  /// Each sum of squares is computed where the transform of its operand is, while that is in cache.
  Value floorFor(Value sums, const Shape& tiledOutputs) const {
    const auto beside = [&](size_t operand, Value x) {
      return sums->operands[operand]->storage == Storage::Scratch ? stored(x, Storage::Scratch) : x;
    };
    const Value image = node_->operands[0];
    const auto firstPoints = sums->shape.end() - std::ssize(tiled_);
    const Shape terms = joined(Shape(firstPoints, sums->shape.end()), sums->reduction);
    const Value ofTiles =
        beside(0, sumOfSquares(image, substitute(tilesOf(image, imageTransforms()), sums->maps[0]),
                               Shape(sums->shape.begin(), firstPoints), terms));
    IndexMap tileOfOutput = variables(tiledOutputs.size());
    for (const TiledWindow& each : tiled_)
      tileOfOutput.erase(tileOfOutput.begin() + static_cast<ptrdiff_t>(each.window.position) + 1);
    for (size_t axis = 0; axis < ofTiles->rank(); ++axis)
      if (ofTiles->shape[axis] == 1)
        tileOfOutput[axis] = 0;

    const Value direct = convolution_.direct;
    return floorOf(untiled(view(ofTiles, tiledOutputs, tileOfOutput)), terms,
                   beside(1, sumOfSquares(direct->operands[1], direct->maps[1], direct->shape,
                                          direct->reduction)));
  }

  /// It runs too seldom to repay packing its weights in every call.
  Value directSum() const {
    const Value direct = convolution_.direct;
    if (!around_.weightsAreAhead)
      return stored(direct, Storage::OnDemand);
    const PlainOperand weights = plainOperand(direct, 1);
    const Layout::Panel panel{weights.axisOf(convolution_.columns), around_.target.lanes};
    Operation packed = *direct;
    packed.maps[1] = weights.map;
    packed.storage = Storage::OnDemand;
    return direct->graph->add(
        packed,
        {direct->operands[0], stored(copyOf(weights.tensor), Storage::Memory, {.panel = panel})});
  }

  std::vector<AxisTransform> imageTransforms() const {
    std::vector<AxisTransform> transforms;
    for (size_t i = 0; i < tiled_.size(); ++i) {
      const auto& [window, outputs, taps, tiles, cutsTaps] = tiled_[i];
      transforms.push_back({window.axis, matrices_[i].image, tiles, cutsTaps ? taps : outputs,
                            window.offset - (window.isFlipped ? (taps - 1) * window.dilation : 0),
                            window.dilation});
    }
    return transforms;
  }

  Value transformedWeights() const {
    std::vector<AxisTransform> transforms;
    for (size_t i = 0; i < tiled_.size(); ++i) {
      const TiledWindow& each = tiled_[i];
      Matrix matrix = matrices_[i].taps;
      if (each.window.isFlipped)
        std::ranges::for_each(matrix, std::ranges::reverse);
      transforms.push_back(
          {weights_.axisOf(each.window.tap), matrix, cutsTaps() ? each.tiles : 1, each.taps});
    }
    const DType dtype = node_->operands[0]->dtype;
    const DType exact = around_.weightsAreAhead && !isExact() ? DType::F64 : dtype;
    return cast(transformTiles(cast(weights_.tensor, exact), transforms), dtype);
  }

  /// One matrix product for each point of a tile.
  Operation productOperation() const {
    Shape phases;
    Shape points;
    for (const TiledWindow& each : tiled_) {
      if (each.interleaved() > 1)
        phases.emplace_back(each.interleaved());
      points.emplace_back(each.points());
    }
    Operation product = *node_;
    product.shape = joined(node_->shape, joined(phases, points));
    const size_t rank = node_->rank();
    const IndexMap renumbered =
        joined(variables(rank), variables(node_->reduction.size(), product.rank()));
    product.maps = {
        joined(substitute(node_->maps[0], renumbered), variables(product.rank() - rank, rank)),
        joined(substitute(weights_.map, renumbered),
               variables(points.size(), rank + phases.size()))};
    for (const TiledWindow& each : tiled_) {
      const SlidingWindow& window = each.window;
      product.shape[window.position] = cutsTaps() ? 1 : each.tiles;
      product.reduction[window.tap - rank] = cutsTaps() ? each.tiles : 1;
      product.maps[0][window.axis] = renumbered[cutsTaps() ? window.tap : window.position];
    }
    return product;
  }

  /// Moves the phase of each dilated window from the end to just after its outputs.
  Value withPhasesInPlace(Value y) const {
    Axes order = allAxes(node_->rank() + tiled_.size());
    for (size_t i = 0; i < tiled_.size(); ++i)
      if (tiled_[i].interleaved() > 1)
        order.insert(std::ranges::find(order, tiled_[i].window.position + i + 1) + 1, order.size());
    return order == allAxes(y->rank()) ? y : permute(y, order);
  }

  /// With its columns innermost, and the points outermost if the tiles are summed.
  Layout layoutOf(Value tensor, size_t innermost) const {
    Axes order = allAxes(tensor->rank());
    if (cutsTaps())
      std::ranges::rotate(order, order.end() - std::ssize(tiled_));
    return {.order = movedLast(order, {innermost})};
  }

  Value product() const {
    const Value image = transformTiles(node_->operands[0], imageTransforms());
    const Value weights = transformedWeights();
    const auto productWith = [&](Storage ofImage, Storage ofWeights) {
      const Layout::Panel panel{weights_.axisOf(convolution_.columns), around_.target.lanes};
      const Value sums = node_->graph->add(
          productOperation(), {stored(image, ofImage, layoutOf(image, convolution_.channelAxis)),
                               stored(weights, ofWeights, {.panel = panel})});
      return stored(sums, Storage::Scratch,
                    {.order = movedLast(allAxes(sums->rank()), {convolution_.columns})});
    };
    const Value whole = productWith(Storage::Memory, Storage::Memory);
    if (overhangs(whole, 0) || tiled_.size() != convolution_.windows.size())
      return whole; // Its strips would overlap.
    if (cutsTaps())
      return isBatched(weights->shape) && isBatched(node_->shape)
                 ? productWith(Storage::Scratch, Storage::Scratch)
                 : whole;
    // Large weights that are transformed in every call had better not go to memory and back.
    if (!around_.weightsAreAhead && rowCountOf(whole) <= kMostRowsForScratchWeights &&
        plannedBytes(weights) > 4 * around_.target.level2Bytes)
      return productWith(Storage::Memory, Storage::Scratch);
    return stripCountOf(whole, around_.target) >= kFewestStrips
               ? productWith(Storage::Scratch, Storage::Memory)
               : whole;
  }

  const Convolution& convolution_;
  Value node_;
  std::vector<TiledWindow> tiled_;
  std::vector<WinogradMatrices> matrices_;
  const Surroundings& around_;
  PlainOperand weights_;
};

} // namespace

Value winogradForm(const Convolution& convolution, const WinogradPlan& plan, Value bias,
                   const Surroundings& around) {
  return WinogradBuilder(convolution, plan.windows, around).build(bias);
}

} // namespace nnc
