#pragma once

#include "frontend/onnx/tensor.h"

/// Arithmetic on shapes is translated like any other and then interpreted on the spot, so no
/// operator is written a second time for constants.
namespace nnc::onnx {

/// Bounds the work of computing while a model is imported.
class Budget {
public:
  /// A step is about one element read or written. Throws UserError past the limit.
  void spend(int64_t steps);
  bool isExhausted() const { return spent_ > kMaxSteps; }

private:
  static constexpr int64_t kMaxSteps = int64_t{1} << 27;

  int64_t spent_ = 0;
};

/// The tensor with these elements. Those that count samples read the graph's batch size.
Tensor knownTensor(Graph& graph, Shape shape, Numbers numbers, Type type);

using Rounder = double (*)(double);

/// What makes a result fit `type`; null if it needs nothing.
Rounder rounderFor(Type type);

/// Computes `x`, and rounds each element with `round` unless that is null. Throws UserError if `x`
/// depends on an input, or on the batch size other than as a multiple of it.
Tensor folded(const Tensor& x, Rounder round, Budget& budget);

/// 0, 1, ..., batch - 1.
Tensor samplePositions(Graph& graph);

/// `indices` are computed from `samplePositions`, and point into samples of `size` elements that
/// lie one after another. Returns them counted from the start of their own sample.
Numbers indicesWithinSample(const Tensor& indices, int64_t size, Budget& budget);

} // namespace nnc::onnx
