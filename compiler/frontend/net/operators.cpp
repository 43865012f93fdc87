#include "frontend/net/operators.h"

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
    if (!operand->is<double>() && !operand->is<bool>() && !operand->is<Word>())
      operand->failExpecting("a number, true, false or a word");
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

} // namespace

Datum applyElementwise(Graph& graph, Op op, const std::vector<Given>& operands) {
  if (std::ranges::all_of(operands, &Given::is<double>)) {
    std::vector<double> numbers(operands.size());
    std::ranges::transform(operands, numbers.begin(), &Given::number);
    return finite(infoOf(op).onFloats(numbers));
  }
  if (std::ranges::none_of(operands, &Given::is<Value>))
    std::ranges::find_if_not(operands, &Given::is<double>)->failExpecting("a number or a tensor");
  std::vector<Operand> tensors;
  tensors.reserve(operands.size());
  for (const Given& operand : operands)
    tensors.emplace_back(operand.tensorIn(graph));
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
  if (const std::optional<Op> op = opOfSymbol(symbol))
    return applyElementwise(graph, *op, {left, right});
  if (symbol == "==" || symbol == "!=")
    return areEqual(left, right) == (symbol == "==");
  const double first = left.number();
  return applyToNumbers(symbol, first, right.number());
}

} // namespace nnc::net
