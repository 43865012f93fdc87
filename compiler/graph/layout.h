#pragma once

#include "graph/tensor_type.h"

#include <optional>

namespace nnc {

/// Floats in a cache line, and in the widest vector of any target.
inline constexpr int64_t kCacheLineFloats = 16;

/// How a tensor lies in memory. The default is dense and row-major, as PyTorch has it.
struct Layout {
  /// Splits an axis in two: panels of `size` elements are innermost in memory, and the panel's
  /// number takes the axis's place in `order`. The last panel is padded.
  struct Panel {
    size_t axis;
    int64_t size;
    /// If above 1, this is the extent of the tensor's last axis, which then lies inside the panel:
    /// so many terms of a sum are side by side in each lane, as an instruction for them wants.
    int64_t depth = 1;

    int64_t rowElements() const { return size * depth; }
    bool operator==(const Panel&) const = default;
  };

  /// Room on either side of an axis.
  struct Margin {
    int64_t before = 0;
    int64_t after = 0;
    bool operator==(const Margin&) const = default;
  };

  /// Axes from outermost to innermost; empty means row-major.
  Axes order;
  std::optional<Panel> panel;
  /// One margin for each axis, or empty. It holds `fill`, so windows may overhang unchecked.
  std::vector<Margin> halo;
  double fill = 0;
  /// Pads large strides off powers of two, whose rows would all fall into one cache set.
  bool skewed = false;

  Axes orderFor(size_t rank) const { return order.empty() ? allAxes(rank) : order; }
  Margin margin(size_t axis) const { return halo.empty() ? Margin{} : halo[axis]; }
  bool operator==(const Layout&) const = default;
};

/// A layout worked out for a shape. All distances are in elements.
struct Strides {
  /// For a panelled axis, the distance from one panel to the next.
  Dims ofAxis;
  /// Where the element with all indices zero lies.
  int64_t origin = 0;
  int64_t size = 1;
};

Strides stridesOf(const Layout& layout, const Dims& shape);

} // namespace nnc
