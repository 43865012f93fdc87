#pragma once

#include "graph/dtype.h"

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace nnc {

class Value;
struct Node;

/// The primitives. Every layer, gradient and optimizer is a composition of these.
///
/// View, Reduce and Contract read their operands through index maps, whose variables are the axes
/// of the result followed by the axes of the node's `reduction`.
enum class Op {
  Input,    ///< An argument called `name`.
  Label,    ///< Like Input, but holding the answers that a loss compares with.
  Param,    ///< A weight called `name`.
  Constant, ///< `values`, row-major; a single value fills the tensor.
  Iota,     ///< Each element's index along `axis`.
  Size,     ///< The value of `extent`, as a scalar.

  // Elementwise. Operands have the result's rank or are scalars; axes of extent 1 broadcast. They
  // have the result's type, but for a Cast's operand and a Select's condition.
  Neg,
  Abs,
  Sqrt,  ///< The gradient at 0 is 0, not infinite, so that a norm has PyTorch's gradient there.
  Round, ///< To the nearest whole number, and from halfway to the even one.
  Floor,
  Exp,
  Expm1, ///< `exp(x) - 1`, accurate near 0.
  Log,
  Log1p, ///< `log(1 + x)`, accurate near 0.
  Tanh,
  Sigmoid,
  Erf,
  Sin,
  Cos,
  Atan,
  Cast, ///< To the node's element type; see `castNumber`.
  /// Of the F32 operands `x, low, high`: `x` rounded as by Round, but at least `low` and at most
  /// `high`. NaN gives `low`. The bounds are whole constants that the node's type can hold.
  RoundWithin,
  Detach, ///< The operand, with no gradient.
  Add,
  Sub,
  Mul,
  Div, ///< Integers go towards zero, and give 0 if the divisor is 0.
  Rem, ///< What is left of that, with the dividend's sign, as from C's `fmod`.
  /// As in C, and for integers towards zero. Like Sqrt, it has a gradient of 0 for a base of 0
  /// where that would be infinite.
  Pow,
  Max, ///< NaN if either operand is. On a tie the second gets the gradient, unless `sharesTies`.
  Min,
  Less, ///< 1 or 0, in the operands' element type.
  Equal,
  And, ///< Bit by bit, as are Or and Xor.
  Or,
  Xor,
  ShiftLeft,  ///< 0 for a count that is negative, or not below the type's number of bits.
  ShiftRight, ///< Likewise. Shifts zeros in.
  /// The first operand, an index. The call fails if that is negative or not below the second.
  CheckIndex,
  Select, ///< The second operand where the first is not zero, else the third.
  /// The first operand while training, else the second. If `name` is not empty, it is a parameter
  /// of the same layer, and freezing that parameter selects the second operand too.
  IfTraining,
  /// Of the operands `floor, bias, estimate, exact`: the estimate where `(estimate + bias)^2` is
  /// above the floor, else the exact value. They differ only by rounding, so code may choose once
  /// for several elements (see loops/checked_tile.h), or always take the exact one.
  Checked,

  View,    ///< `out[i] = x[map(i)]`, or `fill` where that lies outside `x`.
  Reshape, ///< The same elements in row-major order.
  Concat,  ///< The operands, one after another along `axis`.
  /// `out[i] = x[i, but with indices[i] along axis]`, or 0 where that lies outside `x`. Both
  /// operands have the result's rank, and broadcast along the other axes. Any integers are indices.
  Gather,
  /// Combines each element of the first operand into the element of the result that a Gather with
  /// the same `indices` and `axis` would have read for it. The result starts as the combiner's
  /// neutral value. With Add, this is the adjoint of Gather.
  Scatter,
  Reduce, ///< `out[i] = combiner over k of x[map(i, k)]`, skipping what lies outside `x`.
  /// `out[i] = sum over k of a[mapA(i, k)] * b[mapB(i, k)]`, zero outside either. An I32 result may
  /// have narrower integers as operands, and an F32 result BF16.
  Contract,

  /// `out[0]` is the first operand, and `out[t + 1]` is what `body` makes of the state `out[t]` and
  /// the other operands. Of an operand with one axis more than its argument, step `t` gets `x[t]`.
  Scan,
};

/// The positions of the operands of Op::Checked.
namespace checked {
inline constexpr size_t kFloor = 0, kBias = 1, kEstimate = 2, kExact = 3;
} // namespace checked

/// The bounds of an Op::RoundWithin are at most this large.
inline constexpr int64_t kLargestRoundingBound = 1 << 21;

enum class OpKind { Source, Elementwise, Movement, Reduction, Loop };

/// Holds the operands of integer arithmetic, of any type, with room to spare.
using WideInteger = __int128_t;

/// One row of the op table.
struct OpInfo {
  static constexpr int kVariadic = -1;

  Op op;
  std::string_view name;
  OpKind kind;
  int arity;
  /// The meaning of an elementwise op for one element of a float type, and of an integer type with
  /// so many bits, which keeps the low ones. Null if the op does not take such types.
  double (*onFloats)(std::span<const double> operands);
  WideInteger (*onIntegers)(std::span<const WideInteger> operands, int bits);
  /// The gradient with respect to one operand of `node`, given the gradient `seed` of its result;
  /// null if it is zero. For an elementwise op it has a shape that broadcasts to the result's, and
  /// the caller sums it down to the operand's. Absent for sources, and for Scan (see
  /// passes/scan_gradient.h).
  Value (*gradient)(Value node, Value seed, size_t operand);
};

const OpInfo& infoOf(Op op);
std::optional<Op> opNamed(std::string_view name);

/// Whether a node of that op can have the type. Bool takes logic and comparisons, but no
/// arithmetic.
bool isDefinedOn(Op op, DType dtype);

/// Whether a function of floats is one that code can only approximate. It does so in float32, also
/// for F64.
bool isTranscendental(Op op);

/// Whether a Reduce or Scatter can combine with the op: Add, Mul, Max or Min.
bool isCombiner(Op op);

/// The value that leaves the other operand of a combiner as it is, once converted to the type.
double neutralOf(Op combiner, DType dtype);

} // namespace nnc
