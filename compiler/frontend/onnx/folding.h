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

[[noreturn]] void failComputingWithBatch();

/// The tensor with these elements. Those that count samples read the graph's batch size.
Tensor knownTensor(Graph& graph, Dims shape, Numbers numbers, DType type);

using Rounder = double (*)(double);

/// Computes `x`, rounds each element with `round` unless that is null, and converts it to the type
/// of `x`. Throws UserError if `x` depends on an input, or on the batch size other than as a
/// multiple of it.
Tensor folded(const Tensor& x, Budget& budget, Rounder round = nullptr);

/// Throws UserError if they are integers, and one is zero or not known.
void checkDivisors(const Tensor& divisors, Budget& budget);

/// For whole numbers that are not folded: what is left of them in the bits of `type`.
Value wrappedTo(DType type, Value x);

/// 0, 1, ..., batch - 1.
Tensor samplePositions(Graph& graph);

/// `indices` are computed from `samplePositions`, and point into samples of `size` elements that
/// lie one after another. Returns them counted from the start of their own sample.
Numbers indicesWithinSample(const Tensor& indices, int64_t size, Budget& budget);

/// To an integer type it goes towards zero, and then keeps the low bits.
double numberOfType(DType type, double number);

} // namespace nnc::onnx
