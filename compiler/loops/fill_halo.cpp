#include "loops/fill_halo.h"

#include "loops/element_access.h"

#include <algorithm>

namespace nnc::loops {
namespace {

/// Along each axis the two margins are contiguous runs, which take in all axes further inside.
class HaloFiller {
public:
  HaloFiller(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Region& region)
      : builder_(builder), node_(node), extents_(neededOf(builder, node, region)),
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
    const int64_t stride = strides_[axis];
    fillRun(start, before * stride);
    fillRun(start + (extents_[axis] + before) * stride, after * stride);
    if (depth + 1 < order_.size())
      builder_.loop(extents_[axis],
                    [&](const Index& i) { fill(depth + 1, start + (i + before) * stride); });
  }

  /// Rows are the indices, margins included, of the axes up to the first that has a margin.
  void fillShare(const Index& block, const Index& blockCount) {
    IndexSpace& space = builder_.space();
    Point extents;
    Index rows = 1;
    for (const size_t axis : order_) {
      const Layout::Margin margin = node_->layout.margin(axis);
      rows =
          space.product(rows, extents.emplace_back(margin.before + extents_[axis] + margin.after));
      if (margin != Layout::Margin{})
        break;
    }
    const int64_t most = space.range(rows).high;
    const Index first = space.ratio(space.product(block, rows), blockCount);
    const Index count = space.ratio(space.product(block + 1, rows), blockCount) - first;
    builder_.ifWithin(count, {1, most}, [&] {
      builder_.loop(space.clamp(count, {1, most}), [&](const Index& i) {
        fillRow(space.unflatten(space.clamp(first + i, {0, most - 1}), extents));
      });
    });
  }

private:
  void fillRow(const Point& row) {
    Index start;
    for (size_t i = 0; i < row.size(); ++i)
      start = start + row[i] * strides_[order_[i]];
    const size_t axis = order_[row.size() - 1];
    const auto [before, after] = node_->layout.margin(axis);
    const Index position = row.back() - before;
    const auto fillAll = [&] { fillRun(start, strides_[axis]); };
    if (before > 0)
      builder_.ifWithin(position, {-before, -1}, fillAll);
    if (row.size() < order_.size())
      fill(row.size(), start);
    if (after > 0)
      builder_.ifWithin(position - extents_[axis], {0, after - 1}, fillAll);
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
  /// Of the region, as far as it lies within the sizes of this run.
  Point extents_;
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
