#pragma once

#include "frontend/onnx/folding.h"

/// PyTorch picks from each sample with indices that count the samples. Without those, samples stay
/// apart, so that a call can be cut into chunks.
namespace nnc::onnx {

/// `indices` point into samples of `size` elements that lie one after another. If they start with
/// the batch axis, and can be shown to pick the same elements within each sample, returns those of
/// one sample, without that axis. Else null.
Value indicesWithinSample(Value indices, const Extent& size, Folder& folder);

/// The last axis of `points` holds coordinates. If the first of each point is the position of its
/// own sample, returns the others. Else null.
Value pointsWithinSample(Value points, Folder& folder);

} // namespace nnc::onnx
