#include "export/primitives.h"
#include "export/tensors.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc::exporting {
namespace {

/// The ops that one ONNX operator means.
const std::map<Op, std::string> kOperators = {
    {Op::Neg, "Neg"},         {Op::Abs, "Abs"},       {Op::Sqrt, "Sqrt"}, {Op::Round, "Round"},
    {Op::Floor, "Floor"},     {Op::Exp, "Exp"},       {Op::Log, "Log"},   {Op::Tanh, "Tanh"},
    {Op::Sigmoid, "Sigmoid"}, {Op::Erf, "Erf"},       {Op::Sin, "Sin"},   {Op::Cos, "Cos"},
    {Op::Atan, "Atan"},       {Op::Add, "Add"},       {Op::Sub, "Sub"},   {Op::Mul, "Mul"},
    {Op::Pow, "Pow"},         {Op::Max, "Max"},       {Op::Min, "Min"},   {Op::And, "BitwiseAnd"},
    {Op::Or, "BitwiseOr"},    {Op::Xor, "BitwiseXor"}};
const std::map<Op, std::string> kLogic = {
    {Op::And, "And"}, {Op::Min, "And"}, {Op::Or, "Or"}, {Op::Max, "Or"}, {Op::Xor, "Xor"}};

Tensor with(const char* type, Tensor x, Number number) {
  return pointwise(type, {x, scalarLike(x, number)});
}

// ONNX lacks these two. Their plain formulas would lose all digits near 0.

Tensor expm1(Tensor x) {
  return pointwise(
      "Mul", {pointwise("Tanh", {with("Mul", x, 0.5)}), with("Add", pointwise("Exp", {x}), 1)});
}

Tensor log1p(Tensor x) {
  const Tensor sum = with("Add", x, 1);
  const Tensor lost = pointwise("Sub", {x, with("Sub", sum, 1)});
  const Tensor correction = where(comparison("Less", pointwise("Abs", {x}), scalarLike(x, 0.5)),
                                  pointwise("Div", {lost, sum}), scalarLike(x, 0));
  return pointwise("Add", {pointwise("Log", {sum}), correction});
}

/// In ONNX, dividing an integer by 0 is an error.
Tensor divide(const Node& node, Tensor a, Tensor b) {
  const auto by = [&](Tensor divisor) {
    return node.op == Op::Div ? pointwise("Div", {a, divisor})
                              : pointwise("Mod", {a, divisor}, {{"fmod", int64_t{1}}});
  };
  if (isFloat(node.dtype) || node.operands[1]->splat().value_or(0) != 0)
    return by(b);
  return where(b, by(where(b, b, scalarLike(b, 1))), node.op == Op::Div ? scalarLike(a, 0) : a);
}

/// ONNX shifts only unsigned integers, and only by less than their width.
Tensor shift(const Node& node, Tensor x, Tensor count) {
  const DType bits =
      std::ranges::find_if(allDTypes(), [&](const DTypeInfo& type) {
        return type.kind == DTypeInfo::Kind::Unsigned && type.bytes == bytesOf(node.dtype);
      })->dtype;
  const Tensor shifted =
      pointwise("BitShift", {cast(cast(x, bits), DType::U64), cast(count, DType::U64)},
                {{"direction", node.op == Op::ShiftLeft ? "LEFT" : "RIGHT"}});
  count = cast(count, DType::I64);
  return where(isIndex(count, infoOf(bits).digits), cast(shifted, DType::I64),
               scalarLike(count, 0));
}

/// ONNX leaves open what becomes of a float that is out of range, as pixels often are.
Tensor saturatingCast(Tensor x, DType dtype) {
  constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
  if (!isFloat(x->dtype) || !isInteger(dtype))
    return cast(x, dtype);
  x = cast(x, workingType(x->dtype));
  // The largest integer may round up to a float that is out of range.
  const int lostBits = std::max(infoOf(dtype).digits - infoOf(x->dtype).digits, 0);
  const Number highest = convertedTo(dtype, kInfinity) + 1 - std::ldexp(Number{1}, lostBits);
  return cast(
      pointwise("Clip", {x, scalarLike(x, convertedTo(dtype, -kInfinity)), scalarLike(x, highest)}),
      dtype);
}

/// The comparison fails for NaN.
Tensor roundWithin(Tensor x, Tensor low, Tensor high) {
  return where(comparison("Less", low, x), pointwise("Round", {pointwise("Min", {x, high})}), low);
}

/// The result may have another type than the node.
Tensor compute(const Node& node, const std::vector<Tensor>& x) {
  switch (node.op) {
  case Op::Expm1:
    return expm1(x[0]);
  case Op::Log1p:
    return log1p(x[0]);
  case Op::Div:
  case Op::Rem:
    return divide(node, x[0], x[1]);
  case Op::Less:
    return comparison("Less", x[0], x[1]);
  case Op::Equal:
    return comparison("Equal", x[0], x[1]);
  case Op::ShiftLeft:
  case Op::ShiftRight:
    return shift(node, x[0], x[1]);
  case Op::Select:
    return where(x[0], x[1], x[2]);
  default:
    if (!kOperators.contains(node.op))
      fail("ONNX has no operator for {}", infoOf(node.op).name);
    return pointwise(kOperators.at(node.op), x);
  }
}

} // namespace

Tensor translateElementwise(const Node& node, std::vector<Tensor> operands) {
  if (node.op == Op::Cast)
    return saturatingCast(operands[0], node.dtype);
  if (node.op == Op::RoundWithin)
    return cast(roundWithin(operands[0], operands[1], operands[2]), node.dtype);
  if (node.op == Op::Detach || node.op == Op::CheckIndex)
    return expand(operands[0], node.shape);
  if (node.op == Op::Checked)
    return expand(operands[checked::kExact], node.shape);
  if (node.dtype == DType::Bool && kLogic.contains(node.op))
    return pointwise(kLogic.at(node.op), operands);
  const DType type = isTranscendental(node.op) && isFloat(node.dtype)
                         ? DType::F32
                         : workingType(node.dtype, node.op);
  for (Tensor& operand : std::span(operands).subspan(node.op == Op::Select ? 1 : 0))
    operand = cast(operand, type);
  return cast(compute(node, operands), node.dtype);
}

} // namespace nnc::exporting
