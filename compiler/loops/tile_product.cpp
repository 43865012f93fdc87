#include "loops/tile_product.h"

namespace nnc::loops {
namespace {

using enum TileOperation::Kind;

constexpr int64_t kSide = MatrixTiles::kSide;

class TileProduct {
public:
  TileProduct(TileEvaluator& tile, Value product, const TileRows& rows,
              const std::vector<Index>& vectors, const MatrixTiles& tiles,
              const ReductionSchedule& schedule)
      : tile_(tile), builder_(tile.builder()), space_(builder_.space()), product_(product),
        rows_(rows), vectors_(vectors), tiles_(tiles), dot_(*schedule.dot),
        variables_(joined(schedule.order.loops, schedule.order.unrolled)),
        columns_(*product->maps[1][product->operands[1]->layout.panel->axis].asVariable()),
        taps_(product->reduction.size()) {
    // A tile that would pass the last row moves back, and computes some rows again.
    const int64_t planned = space_.range(rows.needed).high;
    const Index last = space_.clamp(rows.needed - tiles.rows, {0, planned - tiles.rows});
    for (int64_t row = 0; row < space_.range(rows.span.count).high; row += tiles.rows)
      firstRows_.push_back(
          space_.clamp(space_.min(rows.span.start + row, last), {0, planned - tiles.rows}));
  }

  void emit(size_t scratch) {
    forEachSum([&](int64_t row, int64_t column) {
      builder_.tile({.kind = Clear, .tile = TileOperation::sumsAt(row, column)});
    });
    emitLoop(0);
    const int64_t width = kSide * builder_.lanes();
    const auto inScratch = [&](const Index& row, int64_t column) {
      return Access{scratch, (row + tiles_.rows) * width + column * builder_.lanes()};
    };
    forEachSum([&](int64_t row, int64_t column) {
      const Index first =
          space_.clamp(firstRows_[row] - rows_.span.start, {-tiles_.rows, tiles_.rows});
      builder_.tile({Write, TileOperation::sumsAt(row, column), inScratch(first, column), width,
                     tiles_.rows, builder_.lanes()});
    });
    for (int64_t i = 0; i < space_.range(rows_.span.count).high; ++i) {
      const Index row = space_.min(i, rows_.span.count - 1);
      Point point = rows_.pointAt(rows_.span.start + row);
      for (int64_t column = 0; column < std::ssize(vectors_); ++column) {
        point[columns_] = vectors_[column];
        Access sums = inScratch(row, column);
        sums.offset = sums.offset + space_.lane(builder_.lanes());
        tile_.defineLater(product_, point, sums);
      }
    }
  }

private:
  void forEachSum(const std::function<void(int64_t row, int64_t column)>& body) const {
    for (int64_t row = 0; row < std::ssize(firstRows_); ++row)
      for (int64_t column = 0; column < std::ssize(vectors_); ++column)
        body(row, column);
  }

  void emitLoop(size_t depth) {
    if (depth == variables_.size()) {
      emitStep();
      return;
    }
    const size_t variable = variables_[depth];
    const int64_t steps = depth + 1 == variables_.size() ? tiles_.steps : 1;
    builder_.loop(product_->reduction[variable].fixed() / steps, [&](const Index& counter) {
      taps_[variable] = counter * steps;
      emitLoop(depth + 1);
    });
  }

  Access elementOf(size_t operand, const Point& point) {
    return tile_.buffers().access(product_->operands[operand],
                                  operandPoint(space_, product_, operand, joined(point, taps_)));
  }

  void emitStep() {
    const Point first = rows_.pointAt(firstRows_.front());
    forEachSum([&](int64_t row, int64_t column) {
      if (column == 0)
        builder_.tile({Read, TileOperation::leftAt(row),
                       elementOf(0, rows_.pointAt(firstRows_[row])), tiles_.rowStride, tiles_.rows,
                       tiles_.steps * dot_.terms});
      if (row == 0) {
        Point point = first;
        point[columns_] = point[columns_] + column * builder_.lanes();
        builder_.tile({Read, TileOperation::rightAt(column), elementOf(1, point),
                       product_->operands[1]->layout.panel->rowElements(), tiles_.steps,
                       builder_.lanes() * dot_.terms});
      }
      builder_.tile({.kind = Multiply, .tile = TileOperation::sumsAt(row, column), .dot = dot_});
    });
  }

  TileEvaluator& tile_;
  KernelBuilder& builder_;
  IndexSpace& space_;
  Value product_;
  const TileRows& rows_;
  const std::vector<Index>& vectors_;
  const MatrixTiles& tiles_;
  MatrixInstruction dot_;
  /// Outermost first.
  Axes variables_;
  size_t columns_;
  Point taps_;
  /// Of each tile of the first operand.
  std::vector<Index> firstRows_;
};

} // namespace

int64_t scratchForTiles(const MatrixTiles& tiles, int64_t lanes) {
  return (kSide + 1) * tiles.rows * kSide * lanes;
}

void emitTileProduct(TileEvaluator& tile, Value product, const TileRows& rows,
                     const std::vector<Index>& vectors, const MatrixTiles& tiles,
                     const ReductionSchedule& schedule, size_t scratch) {
  TileProduct(tile, product, rows, vectors, tiles, schedule).emit(scratch);
}

} // namespace nnc::loops
