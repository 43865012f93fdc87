#pragma once

#include "graph/graph.h"

namespace nnc {

/// An axis of a contraction's first operand, the image, that is read at
/// `stride * position + dilation * tap + offset`, or with `-dilation` if the window is flipped.
struct SlidingWindow {
  size_t axis = 0;
  /// A variable of the result, on which the second operand does not depend.
  size_t position = 0;
  /// A reduction variable, on which it does.
  size_t tap = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  bool isFlipped = false;
  int64_t offset = 0;
  /// The stride of a pool that follows. Tiles that hold whole windows can be fused with it.
  int64_t pooledBy = 1;
  /// Whether the axis may be time: it is that of a 1-D convolution, or padded on one side only.
  /// No bit of an output may then depend on a later input.
  bool mayBeCausal = false;
};

/// A contraction that slides its second operand over its first. So do both gradients of one: for
/// the weights' gradient the positions are few, and the taps cover the image.
struct Convolution {
  Value node;
  /// The same result, with no terms but those of the model's own convolution.
  Value direct;
  std::vector<SlidingWindow> windows;
  /// The image's longest fixed axis that is not a window.
  size_t channelAxis = 0;
  /// The longest axis of the result on which only the second operand depends.
  size_t columns = 0;
};

std::optional<Convolution> asConvolution(Value node);

/// The same result from a convolution with stride 1, whose channels are the phases of the stride:
///
///     x[c, 2*i + k]  ->  phases[(p, c), i + j]   where k = 2*j + p
std::optional<Convolution> splitByPhase(const Convolution& convolution);

} // namespace nnc
