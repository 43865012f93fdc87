#pragma once

#include "graph/graph.h"

#include <utility>

/// Sliding windows over the spatial axes of a tensor of shape [N, C, space...].
namespace nnc {

inline constexpr size_t kFirstSpatialAxis = 2;

/// Elements added on either side of an axis.
struct Padding {
  Extent before;
  Extent after;

  bool operator==(const Padding&) const = default;
};

/// How a window moves along one axis.
struct WindowAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding pad;

  /// The distance from the first tap to the last, both included.
  int64_t reach() const { return dilation * (kernel - 1) + 1; }
  /// The element of the input that a tap of the window at `position` reads. The padding before it
  /// must be a number; see `withFixedPadding`.
  Affine index(const Affine& position, const Affine& tap) const {
    return position * stride + tap * dilation - pad.before.fixed();
  }
};

/// One entry for each spatial axis.
using Window = std::vector<WindowAxis>;

/// With Up, a last window that only partly fits counts too, unless it starts past the input.
enum class Rounding { Down, Up };

/// The extents after N and C. Throws UserError if there are none.
Shape spaceOf(const Shape& shape);

/// The extent C. Throws UserError if there is none, or if it varies.
int64_t channelsOf(Value x);

Shape kernelOf(const Window& window);

/// Throws UserError unless the window has the input's spatial axes, and sizes that make sense.
void checkWindow(const Shape& input, const Window& window);

/// The number of windows along each spatial axis. Throws UserError if not even one fits.
Shape windowCounts(const Shape& input, const Window& window, Rounding rounding = Rounding::Down);

/// The padding that gives `extent / stride` windows, rounded up. An odd element goes after, unless
/// `oddBefore`.
Padding samePadding(const Extent& extent, const WindowAxis& axis, bool oddBefore = false);

/// An index map cannot start at an offset that varies. So this adds such padding to `x` itself,
/// and takes it out of the window.
std::pair<Value, Window> withFixedPadding(Value x, Window window, double fill);

/// An index for each spatial axis, given the first variables of the positions and of the taps.
IndexMap windowIndices(const Window& window, size_t firstPosition, size_t firstTap);

} // namespace nnc
