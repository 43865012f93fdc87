#include "loops/prefetch.h"

#include <set>

namespace nnc::loops {
namespace {

using NextPanel = ReductionSchedule::NextPanel;

/// Memory delivers more from two places at once than from one.
constexpr int64_t kStreams = 2;

int64_t elementsInLine(Value tensor) {
  return kCacheLineFloats * bytesOf(DType::F32) / bytesOf(tensor->dtype);
}

int64_t vectorsOf(Value product, const std::vector<Point>& points) {
  const size_t columns = *product->maps[1][product->operands[1]->layout.panel->axis].asVariable();
  std::set<Index> vectors;
  for (const Point& point : points)
    vectors.insert(point[columns]);
  return std::ssize(vectors);
}

/// The first tile to pass over a panel would wait for memory while the others leave it idle. So
/// each tile fetches its share of the panels that come next.
void prefetchPanel(TileEvaluator& tile, Value product, const std::vector<Point>& points,
                   const Point& taps, const ReductionSchedule& schedule,
                   const TileOfPanel& tileOfPanel) {
  KernelBuilder& builder = tile.builder();
  IndexSpace& space = builder.space();
  const Value panels = product->operands[1];
  const size_t axis = panels->layout.panel->axis;
  const int64_t width = panels->layout.panel->size;
  const auto pointAt = [&](const Point& values) {
    return tile.locate(product, 1, joined(points[0], values)).point;
  };
  const Index panel = space.quotient(pointAt(taps)[axis], width);
  const auto startOfRow = [&](const Point& values, const Index& ofPanel) {
    Point point = pointAt(values);
    point[axis] = ofPanel * width;
    return tile.buffers().access(panels, point);
  };
  Point firstTaps(taps.size());
  const int64_t depth = panels->layout.panel->depth;
  int64_t steps = elementCount(plannedReduction(product)) / depth;
  if (tileOfPanel.part) {
    const size_t variable = schedule.order.loops.front();
    firstTaps[variable] = tileOfPanel.part->span.start;
    steps = steps / plannedReduction(product)[variable] *
            space.range(tileOfPanel.part->span.count).high;
  }
  const Access first = startOfRow(firstTaps, panel);
  const Index step = space.quotient(startOfRow(taps, panel).offset - first.offset, width * depth);
  // The elements that a step reads.
  const int64_t columns = roundUp(vectorsOf(product, points) * builder.lanes(), width) * depth;

  Index ahead = first.offset + steps * columns;
  if (schedule.prefetchedPanel == NextPanel::OfPart) {
    // After a block's last panel comes its first one's next part, and in the end the next block.
    const auto& [span, isLast, count] = *tileOfPanel.part;
    const Index wraps = space.quotient(space.remainder(panel, count) + 1, count);
    const int64_t stride =
        (startOfRow(firstTaps, 1).offset - startOfRow(firstTaps, 0).offset).constant();
    ahead = first.offset + stride + wraps * (steps * width * depth - count * stride) +
            space.clamp(wraps + isLast - 1, {0, 1}) * ((count - 1) * stride);
  } else if (schedule.prefetchedPanel ==
             NextPanel::AlongColumns) { // After the last panel comes the next group's first.
    const int64_t count = ceilDiv(plannedShape(panels)[axis], width);
    ahead = startOfRow(firstTaps, space.remainder(panel + 1, count)).offset +
            space.quotient(panel + 1, count) * (steps * columns);
  }
  const Index takers = tileOfPanel.count * kStreams;
  const Index share = space.ratio(takers + (columns - 1), takers);
  ahead = ahead + space.product(tileOfPanel.number * steps, share) + space.product(step, share);
  const int64_t largestShare = ceilDiv(columns, space.range(takers).low);
  for (int64_t stream = 0; stream < kStreams; ++stream)
    for (int64_t line = 0; line < largestShare; line += elementsInLine(panels))
      builder.prefetch({first.buffer, ahead + stream * steps * columns / kStreams + line});
}

/// While the steps read through one cache line of the tile's rows, each fetches that line of
/// another of the rows that follow.
void prefetchRows(TileEvaluator& tile, Value product, const std::vector<Point>& points,
                  const Point& taps, const ReductionSchedule& schedule) {
  IndexSpace& space = tile.builder().space();
  Point point = joined(points[0], taps);
  Index& step = point[product->rank() + schedule.order.loops[0]];
  const Index inLine = space.remainder(step, kCacheLineFloats);
  step = step - inLine;
  const Index row = inLine + std::ssize(points) / vectorsOf(product, points);
  const auto [buffer, offset] =
      tile.buffers().access(product->operands[0], operandPoint(space, product, 0, point));
  tile.builder().prefetch(
      {buffer, offset + row * strideOfVariable(product, 0, *schedule.prefetchedRows)});
}

} // namespace

void prefetchOperands(TileEvaluator& tile, Value product, const std::vector<Point>& points,
                      const Point& taps, const ReductionSchedule& schedule,
                      const TileOfPanel& tileOfPanel) {
  if (schedule.prefetchedPanel != NextPanel::None && tileOfPanel.count != 1)
    prefetchPanel(tile, product, points, taps, schedule, tileOfPanel);
  if (schedule.prefetchedRows)
    prefetchRows(tile, product, points, taps, schedule);
}

void prefetchResults(KernelBuilder& builder, KernelBuffers& buffers, Value stage,
                     const std::vector<Point>& points) {
  std::optional<Index> last;
  for (const Point& point : points) {
    const Access result = buffers.access(stage, point);
    const Index distance = last ? result.offset - *last : elementsInLine(stage);
    const bool isInLastLine =
        distance.isConstant() && std::abs(distance.constant()) < elementsInLine(stage);
    if (builder.space().laneStride(result.offset) == 1 && !isInLastLine) {
      builder.prefetch(result, /*forWriting=*/true);
      last = result.offset;
    }
  }
}

} // namespace nnc::loops
