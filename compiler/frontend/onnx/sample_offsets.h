#pragma once

#include "frontend/onnx/folding.h"

namespace nnc::onnx {

/// `indices` point into samples of `size` elements that lie one after another. If they start with
/// the batch axis, and can be shown to pick the same elements within each sample, returns those of
/// one sample, without that axis. Else null.
Value indicesWithinSample(Value indices, const Extent& size, Folder& folder);

} // namespace nnc::onnx
