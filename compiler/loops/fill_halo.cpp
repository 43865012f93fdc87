#include "loops/fill_halo.h"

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

private:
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
  Shape strides_;
  size_t buffer_;
};

} // namespace

void fillHalo(KernelBuilder& builder, KernelBuffers& buffers, Value node, const Region& region) {
  if (!node->layout.halo.empty())
    HaloFiller(builder, buffers, node, region).fill(0, 0);
}

} // namespace nnc::loops
