#pragma once

#include "passes/convolution.h"
#include "passes/pipeline.h"

namespace nnc {

/// A window cut into tiles of F(outputs, taps). One of the two is the window's whole extent.
struct TiledWindow {
  SlidingWindow window;
  int64_t outputs = 1;
  int64_t taps = 1;
  Extent tiles = 1;
  /// Whether it is the taps that are cut, so that the tiles are summed.
  bool cutsTaps = false;

  /// Under a dilation of d, a tile spans d times its outputs, and d of them interleave.
  int64_t interleaved() const { return window.dilation; }
  int64_t points() const { return outputs + taps - 1; }
};

/// A way to compute a convolution. Without tiled windows, it is the direct one.
struct WinogradPlan {
  std::vector<TiledWindow> windows;
  double cycles = 0;
};

/// What the choice of a plan depends on besides the convolution itself.
struct Surroundings {
  Target target;
  /// Whether the second operand is transformed once and for all.
  bool weightsAreAhead = true;
  /// How fast it arrives from wherever it is between calls.
  double weightBytesPerCycle = 1;
  /// By how much the network magnifies an error made here. Absent in training, where the error of a
  /// step is lost in the noise of its batch.
  std::optional<double> magnification;
};

WinogradPlan directPlan(const Convolution& convolution, const Surroundings& around);

/// The fastest plan that is accurate enough. Only windows with stride 1 are tiled, and none that
/// may be causal.
WinogradPlan bestPlan(const Convolution& convolution, const Surroundings& around);

} // namespace nnc
