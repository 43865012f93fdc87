#pragma once

#include "frontend/onnx/tensor.h"

#include <variant>

/// Elements that depend on the sizes of a call, such as those of a shape.
namespace nnc::onnx {

/// An extent over a positive number, since shapes are often scaled as floats and then rounded.
struct Ratio {
  Extent numerator;
  int64_t denominator = 1;
};

/// What no Ratio can say, such as the square root of a size.
struct Opaque {};

/// A Ratio here is never fixed.
using Symbol = std::variant<Opaque, Number, Ratio>;
using Symbols = std::vector<Symbol>;

/// Computes with extents. It knows which are the lengths of axes, and so at least 1, which decides
/// most comparisons.
class SizeArithmetic {
public:
  void assumeAxis(const Extent& extent);

  Extent min(const Extent& a, const Extent& b) const;
  Extent max(const Extent& a, const Extent& b) const { return a + b - min(a, b); }
  /// 1 or 0.
  Extent less(const Extent& a, const Extent& b) const { return max(min(b - a, 1), 0); }

  /// The elements of a node of fixed shape, from those of its operands.
  Symbols evaluate(Value node, const std::vector<Symbols>& operands) const;

private:
  bool isAtMost(const Extent& a, const Extent& b) const;
  Extent truncated(const Ratio& x) const;
  Extent isNotZero(const Extent& x) const { return less(0, x) + less(x, 0); }

  Symbols evaluateElementwise(Value node, const std::vector<Symbols>& operands) const;
  Symbols evaluateReduction(Value node, const Symbols& operand) const;
  /// For operands that are not all numbers.
  Symbol apply(Op op, DType type, const Symbols& operands) const;
  std::optional<Ratio> applyUnary(Op op, DType type, const Ratio& x) const;
  std::optional<Ratio> applyBinary(Op op, DType type, const Ratio& x, const Ratio& y) const;

  Extents axes_;
};

} // namespace nnc::onnx
