#pragma once

#include "graph/graph.h"

/// The activations that a loss must see through, and those that only ONNX has. The others are
/// blocks in prelude/layers.net.
namespace nnc {

Value softmax(Value x, size_t axis);
/// Gives zeros, not NaN, where all elements are minus infinity.
Value softmaxOrZeros(Value x, size_t axis);
Value logSoftmax(Value x, size_t axis);
/// log(1 + exp(x)), with no overflow, and with the right slope at 0.
Value softplus(Value x);
Value softsign(Value x);
Value hardSigmoid(Value x, double slope, double offset);
/// 1 from 0 up, else 0.
Value step(Value x);
Value sign(Value x);

struct Activation {
  /// Softmax includes its logarithm; Threshold is `step` or `sign`.
  enum class Kind { None, Sigmoid, Softmax, Threshold };

  Kind kind = Kind::None;
  Value input;
  /// For Softmax.
  size_t axis = 0;
};

/// The activation that made `y`, if any. It goes by the nodes, so it works for any model format.
Activation activationOf(Value y);

} // namespace nnc
