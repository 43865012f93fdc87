#include "frontend/layers/dropout.h"

#include "graph/build.h"
#include "support/error.h"

#include <cmath>

namespace nnc {
namespace {

/// As many random bits as a float holds exactly.
constexpr int kRandomBits = 24;

/// The I32 constant with these low 32 bits.
double wrapped(uint64_t bits) {
  return static_cast<int32_t>(bits);
}

Value shiftRight(Value bits, int count) {
  return elementwise(Op::ShiftRight, {bits, static_cast<double>(count)});
}

/// A bijection in which each bit of the result depends on all bits of the argument. The constants
/// are those of MurmurHash3's finaliser.
Value scramble(Value bits) {
  const auto fold = [](Value x, int shift) {
    return elementwise(Op::Xor, {x, shiftRight(x, shift)});
  };
  return fold(fold(fold(bits, 16) * wrapped(0x85ebca6b), 13) * wrapped(0xc2b2ae35), 16);
}

/// Looks for the label's last reader, so that all of a net's searches add up to one pass over it.
Value scalarLabel(Graph& graph, std::string_view name) {
  for (size_t id = graph.nodes().size(); id-- > 0;)
    for (const Value operand : graph.nodes()[id]->operands)
      if (operand->op == Op::Label && operand->name == name)
        return operand;
  return label(graph, std::string(name), {}, DType::I32);
}

/// Whole numbers below 2^kRandomBits: a function of the key, the layer and each element's row-major
/// position, and so the same for any layout, thread count and split of the batch.
Value randomNumbers(Graph& graph, const Shape& shape) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b9; // Spreads consecutive numbers over all 32 bits.
  const uint64_t stream = graph.nodes().size();
  Value counter = scramble(scalarLabel(graph, kRandomKey) + wrapped(stream * kGoldenRatio));
  const auto stepOf = [&](const Extent& stride) {
    return stride.isFixed() ? scalarLike(counter, wrapped(stride.fixed() * kGoldenRatio))
                            : sizeValue(graph, stride, DType::I32) * wrapped(kGoldenRatio);
  };
  const Shape strides = rowMajorStrides(shape);
  if (isBatched(shape))
    counter = counter + scalarLabel(graph, kFirstSample) * stepOf(strides[0]);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    counter = counter + iota(graph, shape, axis, DType::I32) * stepOf(strides[axis]);
  return cast(shiftRight(scramble(counter), 32 - kRandomBits), DType::F32);
}

} // namespace

Value dropout(Value x, double probability) {
  if (std::isnan(probability) || probability < 0 || probability > 1)
    fail("the dropout probability must be between 0 and 1, but is {}", probability);
  if (probability == 0)
    return x;
  const Value dropped =
      less(randomNumbers(*x->graph, x->shape), std::ldexp(probability, kRandomBits));
  const double gain = probability < 1 ? 1 / (1 - probability) : 0;
  return ifTraining(x * select(dropped, 0, gain), x);
}

} // namespace nnc
