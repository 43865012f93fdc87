#include "loops/fill_halo.h"

#include <algorithm>

namespace nnc::loops {
namespace {

/// Along each axis the two margins are contiguous runs, which take in all axes further inside.
class HaloFiller {
public:
  HaloFiller(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Region& region)
      : builder_(builder), node_(node), region_(region),
        order_(node->layout.orderFor(node->rank())),
        strides_(stridesOf(node->layout, extentsOf(builder.space(), region)).ofAxis),
        buffer_(buffers.bufferOf(node)) {
    while (!order_.empty() && node->layout.margin(order_.back()) == Layout::Margin{})
      order_.pop_back();
  }

  void fill(size_t depth, const Index& start) {
    if (depth == order_.size())
      return;
    const size_t axis = order_[depth];
    const auto [before, after] = node_->layout.margin(axis);
    const Index extent = region_[axis].count;
    const int64_t stride = strides_[axis];
    fillRun(start, before * stride);
    fillRun(start + (extent + before) * stride, after * stride);
    if (depth + 1 < order_.size())
      builder_.loop(extent,
                    [&](const Index& i) { fill(depth + 1, start + (i + before) * stride); });
  }

  /// Rows are the indices, margins included, of the axes up to the first that has a margin.
  void fillShare(const Index& block, const Index& blockCount) {
    IndexSpace& space = builder_.space();
    Dims extents;
    for (const size_t axis : order_) {
      const Layout::Margin margin = node_->layout.margin(axis);
      extents.push_back(margin.before + space.range(region_[axis].count).high + margin.after);
      if (margin != Layout::Margin{})
        break;
    }
    const int64_t rows = elementCount(extents);
    const int64_t blocks = space.range(blockCount).high;
    const Index first = space.quotient(block * rows, blocks);
    Index count = space.quotient((block + 1) * rows, blocks) - first;
    // With fewer samples than planned there are fewer blocks, and the last takes what is left.
    if (!blockCount.isConstant())
      count = space.min(count + space.clamp(block + 2 - blockCount, {0, 1}) * rows, rows - first);
    builder_.ifWithin(count, {1, rows}, [&] {
      builder_.loop(space.clamp(count, {1, rows}), [&](const Index& i) {
        fillRow(space.unflatten(space.clamp(first + i, {0, rows - 1}), extents));
      });
    });
  }

private:
  void fillRow(const Point& row) {
    Index start;
    // Negative for the row of a sample that is not there.
    Index samplesLeft;
    for (size_t i = 0; i < row.size(); ++i) {
      start = start + row[i] * strides_[order_[i]];
      if (node_->shape[order_[i]] == kBatch)
        samplesLeft = region_[order_[i]].count - 1 - row[i];
    }
    const size_t axis = order_[row.size() - 1];
    const auto [before, after] = node_->layout.margin(axis);
    const int64_t end = before + plannedShape(node_)[axis];
    const auto fillAll = [&] { fillRun(start, strides_[axis]); };
    builder_.ifWithin(samplesLeft, {0, node_->graph->sizes.batch}, [&] {
      if (before > 0)
        builder_.ifWithin(row.back(), {0, before - 1}, fillAll);
      if (row.size() < order_.size())
        builder_.ifWithin(row.back(), {before, end - 1}, [&] { fill(row.size(), start); });
      if (after > 0)
        builder_.ifWithin(row.back(), {end, end + after - 1}, fillAll);
    });
  }

  void fillRun(const Index& start, int64_t count) {
    const int64_t width = builder_.lanes();
    builder_.forEachPiece(count, width, [&](const Index& number, const Index& lanes) {
      builder_.store({buffer_, start + number * width + builder_.space().lane(lanes.constant())},
                     builder_.constant(node_->layout.fill, node_->dtype));
    });
  }

  KernelBuilder& builder_;
  Value node_;
  const Region& region_;
  /// Up to the innermost axis that has a margin.
  Axes order_;
  Dims strides_;
  size_t buffer_;
};

} // namespace

void fillHalo(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Region& region) {
  if (node->layout.halo.empty())
    return;
  Point first;
  for (size_t axis = 0; axis < region.size(); ++axis)
    first.push_back(region[axis].start - node->layout.margin(axis).before);
  HaloFiller(builder, buffers, node, region).fill(0, buffers.access(node, first).offset);
}

void fillShareOfHalo(KernelBuilder& builder, KernelBuffers& buffers, Value node,
                     const Region& whole, const Index& block, const Index& blockCount) {
  if (std::ranges::any_of(node->layout.halo,
                          [](auto margin) { return margin != Layout::Margin{}; }))
    HaloFiller(builder, buffers, node, whole).fillShare(block, blockCount);
}

} // namespace nnc::loops
