#pragma once

#include "loops/kernel_builder.h"

#include <optional>

namespace nnc::loops {

/// Tests estimates that have the same floor: one vector of channels, at each pixel of a tile.
///
/// A single element is often near zero by chance, so the test is on mean squares. It fails if those
/// of a pixel's channels are below the floor, as beside an outlier. It also fails if those of a
/// channel's pixels are, as where that channel's weights or bias cancel an offset.
class FloorTest {
public:
  /// Only the first `lanes` lanes matter.
  FloorTest(KernelBuilder& builder, Register floor, int64_t lanes)
      : builder_(builder), floor_(floor), lanes_(lanes) {}

  void addPixel(Register estimate, std::optional<Register> bias);

  /// The integers `passed`, with 0 in some lane if the test fails.
  Register require(Register passed);

private:
  Register compute(Opcode opcode, const std::vector<Register>& operands);
  Register marginOf(Register a, Register b);
  Register requireMargin(Register margin, Register passed);
  std::vector<Register> sumsOfLanes(std::vector<Register> vectors);

  KernelBuilder& builder_;
  Register floor_;
  int64_t lanes_;
  int64_t pixels_ = 0;
  /// For each group of pixels, the bits of each channel's least magnitude.
  std::vector<Register> least_;
  /// Each channel's sum of squares over the first group, with the bias.
  Register squares_;
};

} // namespace nnc::loops
