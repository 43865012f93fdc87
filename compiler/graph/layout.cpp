#include "graph/layout.h"

#include "support/arithmetic.h"

#include <ranges>

namespace nnc {
namespace {

constexpr int64_t kAliasingElements = 256;

} // namespace

Strides stridesOf(const Layout& layout, const Dims& shape) {
  const Axes order = layout.orderFor(shape.size());
  Strides strides{.ofAxis = Dims(shape.size()),
                  .size = layout.panel ? layout.panel->rowElements() : 1};
  for (const size_t axis : std::views::reverse(order)) {
    if (layout.panel && layout.panel->depth > 1 && axis + 1 == shape.size()) {
      strides.ofAxis[axis] = 1;
      continue;
    }
    const auto [before, after] = layout.margin(axis);
    int64_t extent = before + shape[axis] + after;
    if (layout.panel && layout.panel->axis == axis)
      extent = ceilDiv(extent, layout.panel->size);
    const bool isPanelRow = layout.panel && strides.size == layout.panel->rowElements();
    if (layout.skewed && extent > 1 && !isPanelRow && strides.size % kAliasingElements == 0)
      strides.size += kCacheLineFloats;
    strides.ofAxis[axis] = strides.size;
    strides.origin = checkedAdd(strides.origin, checkedMul(before, strides.size));
    strides.size = elementCount({strides.size, extent});
  }
  return strides;
}

} // namespace nnc
