#pragma once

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

  // Elementwise. Operands have the result's rank or are scalars; axes of extent 1 broadcast.
  Neg,
  Abs,
  Sqrt, ///< The gradient at 0 is 0, not infinite, so that a norm has PyTorch's gradient there.
  Exp,
  Expm1, ///< `exp(x) - 1`, accurate near 0.
  Log,
  Log1p, ///< `log(1 + x)`, accurate near 0.
  Tanh,
  Sigmoid,
  Erf,
  Cast,   ///< To the node's element type; towards zero when that is an integer.
  Detach, ///< The operand, with no gradient.
  Add,
  Sub,
  Mul,
  Div,
  Pow, ///< As in C. Like Sqrt, it has a gradient of 0 for a base of 0 where that would be infinite.
  Max, ///< NaN if either operand is. On a tie the second gets the gradient, unless `sharesTies`.
  Min,
  Less, ///< 1 or 0, in the operands' element type.
  Equal,
  Xor,
  ShiftRight, ///< Shifts zeros in.
  Select,     ///< The second operand where the first is not zero, else the third.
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
  /// operands have the result's rank, and broadcast along the other axes. The indices are I32.
  Gather,
  /// The adjoint of Gather, with the same `indices` and `axis`: each element of the first operand
  /// is added to the element of the result that Gather would have read for it.
  ScatterAdd,
  Reduce,   ///< `out[i] = combiner over k of x[map(i, k)]`, skipping what lies outside `x`.
  Contract, ///< `out[i] = sum over k of a[mapA(i, k)] * b[mapB(i, k)]`, zero outside either.
};

/// The positions of the operands of Op::Checked.
namespace checked {
inline constexpr size_t kFloor = 0, kBias = 1, kEstimate = 2, kExact = 3;
} // namespace checked

enum class OpKind { Source, Elementwise, Movement, Reduction };

/// One row of the op table.
struct OpInfo {
  static constexpr int kVariadic = -1;

  Op op;
  std::string_view name;
  OpKind kind;
  int arity;
  /// Elementwise ops only: the meaning for one element.
  double (*evaluate)(std::span<const double> operands);
  /// The gradient with respect to one operand of `node`, given the gradient `seed` of its result;
  /// null if it is zero. For an elementwise op it has a shape that broadcasts to the result's, and
  /// the caller sums it down to the operand's. Absent for sources.
  Value (*gradient)(Value node, Value seed, size_t operand);
};

const OpInfo& infoOf(Op op);
std::optional<Op> opNamed(std::string_view name);

/// The value that leaves the other operand of Add, Max or Min as it is.
double neutralOf(Op combiner);

} // namespace nnc
