#include "frontend/net/operators.h"

#include "frontend/net/types.h"
#include "graph/build.h"

#include <algorithm>
#include <cmath>

namespace nnc::net {
namespace {

double finite(double result) {
  if (!std::isfinite(result))
    fail("the result is not a finite number");
  return result;
}

template <typename T>
bool areEqualAs(const Given& left, const Given& right) {
  return left.is<T>() && right.is<T>() && std::get<T>(left.datum) == std::get<T>(right.datum);
}

bool areEqual(const Given& left, const Given& right) {
  for (const Given* operand : {&left, &right})
    if (!operand->is<double>() && !operand->is<bool>() && !operand->is<Word>() &&
        !operand->is<Extent>())
      operand->failExpecting("a number, true, false or a word");
  if (areEqualAs<Extent>(left, right))
    return true;
  for (const Given* operand : {&left, &right})
    if (operand->is<Extent>() && operand->offset() != kBatch && !left.isWord("none") &&
        !right.isWord("none"))
      operand->failExpecting("known when compiling");
  return areEqualAs<double>(left, right) || areEqualAs<bool>(left, right) ||
         areEqualAs<Word>(left, right);
}

/// As in Python, `//` rounds down and `%` has the divisor's sign.
Datum applyToNumbers(std::string_view symbol, double left, double right) {
  if (symbol == "//")
    return finite(std::floor(left / right));
  if (symbol == "%")
    return finite(left - std::floor(left / right) * right);
  if (left == right)
    return symbol.ends_with('=');
  return (left < right) == symbol.starts_with('<');
}

bool isWhole(const Given& operand) {
  return operand.is<Extent>() ||
         (operand.is<double>() && std::trunc(operand.number()) == operand.number());
}

/// Absent if the result is no extent, such as a quotient with a fraction.
std::optional<Extent> applyToExtents(std::string_view symbol, const Given& left,
                                     const Given& right) {
  const Extent a = left.offset();
  const Extent b = right.offset();
  if (symbol == "+" || symbol == "-")
    return symbol == "+" ? a + b : a - b;
  if (symbol == "*")
    return a * b;
  if (symbol == "/")
    return exactQuotient(a, b);
  if (symbol != "//" && symbol != "%")
    (left.is<Extent>() ? left : right).failExpecting("known when compiling");
  const Extent quotient = floorDiv(a, right.atLeast(1));
  return symbol == "//" ? quotient : a - quotient * b;
}

/// The type that `op` is computed in.
DType typeFor(Op op, const std::vector<Given>& operands) {
  const DType common = commonType(operands);
  if (isFloat(common) || op == Op::Max || op == Op::Min || op == Op::Less || op == Op::Select ||
      op == Op::Detach)
    return common;
  if (op == Op::Div || !isDefinedOn(op, DType::I32))
    return DType::F32;
  return bytesOf(common) < bytesOf(DType::I32) ? DType::I32 : common;
}

} // namespace

Datum applyElementwise(Graph& graph, Op op, const std::vector<Given>& operands) {
  if (std::ranges::all_of(operands, &Given::is<double>)) {
    std::vector<double> numbers(operands.size());
    std::ranges::transform(operands, numbers.begin(), &Given::number);
    return finite(infoOf(op).onFloats(numbers));
  }
  if (op == Op::Neg && operands[0].is<Extent>())
    return 0 - operands[0].offset();
  if (std::ranges::none_of(operands,
                           [](const Given& x) { return x.is<Value>() || x.is<Extent>(); }))
    std::ranges::find_if_not(operands, &Given::is<double>)->failExpecting("a number or a tensor");
  std::vector<Operand> tensors;
  if (op == Op::Select && operands[0].is<Value>()) // A condition keeps its own type.
    tensors.emplace_back(operands[0].tensor());
  const std::vector<Given> rest(operands.begin() + std::ssize(tensors), operands.end());
  const DType type = typeFor(op, rest);
  for (const Given& operand : rest)
    tensors.emplace_back(operand.tensorIn(graph, type));
  return elementwise(op, tensors);
}

std::optional<Op> opOfSymbol(std::string_view symbol) {
  for (const auto& [spelling, op] :
       {std::pair{"+", Op::Add}, {"-", Op::Sub}, {"*", Op::Mul}, {"/", Op::Div}})
    if (symbol == spelling)
      return op;
  return std::nullopt;
}

Datum applyBinary(Graph& graph, std::string_view symbol, const Given& left, const Given& right) {
  const bool divides = symbol == "/" || symbol == "//" || symbol == "%";
  if (divides && right.is<double>() && right.number() == 0)
    failAt(right.span, "division by zero");
  if (symbol == "==" || symbol == "!=")
    return areEqual(left, right) == (symbol == "==");
  if ((left.is<Extent>() || right.is<Extent>()) && isWhole(left) && isWhole(right))
    if (const std::optional<Extent> extent = applyToExtents(symbol, left, right))
      return datumOf(*extent);
  if (const std::optional<Op> op = opOfSymbol(symbol))
    return applyElementwise(graph, *op, {left, right});
  const double first = left.number();
  return applyToNumbers(symbol, first, right.number());
}

} // namespace nnc::net
