#include "frontend/onnx/symbols.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/interpreter.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnc::onnx {
namespace {

constexpr int64_t kMaxDenominator = 1024;
/// Each comparison goes through them all.
constexpr size_t kMaxAssumedAxes = 64;

constexpr size_t kMaxExtentText = 4096;

using Formula = std::function<Value(const std::vector<Value>&)>;

/// The fraction that a float stands for: one so near that a product which should be whole is.
std::optional<Ratio> ratioOf(const Symbol& symbol) {
  if (const auto* ratio = std::get_if<Ratio>(&symbol))
    return *ratio;
  const auto* number = std::get_if<Number>(&symbol);
  if (!number || std::isnan(*number) || std::abs(*number) > kMaxElements)
    return std::nullopt;
  for (int64_t denominator = 1; denominator <= kMaxDenominator; ++denominator) {
    const Number numerator = std::round(*number * denominator);
    if (std::abs(*number * denominator - numerator) <= std::ldexp(std::abs(numerator), -25) &&
        (denominator > 1 || numerator == *number))
      return Ratio{static_cast<int64_t>(numerator), denominator};
  }
  return std::nullopt;
}

Symbol symbolOf(const std::optional<Ratio>& ratio, DType type) {
  if (!ratio)
    return Opaque{};
  if (ratio->numerator.isFixed())
    return convertedTo(type, static_cast<Number>(ratio->numerator.fixed()) / ratio->denominator);
  if (const auto whole = exactQuotient(ratio->numerator, ratio->denominator))
    return Ratio{*whole};
  return *ratio;
}

std::optional<Ratio> quotientOf(const Ratio& x, const Ratio& y) {
  const Extent numerator = x.numerator * y.denominator;
  if (!y.numerator.isFixed()) {
    const std::optional<Extent> exact = exactQuotient(numerator, y.numerator);
    return exact ? std::optional(Ratio{*exact, x.denominator}) : std::nullopt;
  }
  const int64_t divisor = checkedMul(y.numerator.fixed(), x.denominator);
  if (divisor == 0)
    return std::nullopt;
  return Ratio{divisor < 0 ? numerator * -1 : numerator, std::abs(divisor)};
}

/// Interprets a formula of constants with the shapes of `like`.
Elements computed(const std::vector<Value>& like, const std::vector<Literal>& operands,
                  const Formula& formula) {
  Graph graph;
  std::vector<Value> constants;
  constants.reserve(like.size());
  for (size_t i = 0; i < like.size(); ++i)
    constants.push_back(constant(graph, like[i]->shape, operands[i]));
  graph.results = {{.value = formula(constants)}};
  return interpret(graph, {}, {}).front();
}

/// Applies a formula that only moves elements, by applying it to their positions. Those count from
/// 1, so that what reads as 0 becomes `outside`.
Symbols moved(const std::vector<Value>& like, const std::vector<Symbols>& operands, Number outside,
              const Formula& formula) {
  Symbols all{outside};
  std::vector<Literal> positions;
  for (const Symbols& operand : operands) {
    Elements numbers(operand.size());
    std::iota(numbers.begin(), numbers.end(), static_cast<Number>(all.size()));
    positions.emplace_back(DType::I64, numbers);
    all.insert(all.end(), operand.begin(), operand.end());
  }
  Symbols result;
  for (const Number position : computed(like, positions, formula))
    result.push_back(all[static_cast<size_t>(position)]);
  return result;
}

bool isNumber(const Symbol& symbol) {
  return std::holds_alternative<Number>(symbol);
}

/// With 1 in place of what is no number.
Literal numbersIn(const Symbols& symbols, DType type) {
  Elements numbers;
  for (const Symbol& symbol : symbols)
    numbers.push_back(isNumber(symbol) ? std::get<Number>(symbol) : 1);
  return {type, numbers};
}

Symbols evaluateMovement(Value node, const std::vector<Symbols>& operands) {
  if (node->op == Op::Gather && std::ranges::all_of(operands[1], isNumber))
    return moved({node->operands[0]}, {operands[0]}, 0, [&](const std::vector<Value>& x) {
      const Literal indices = numbersIn(operands[1], DType::I64);
      return gather(x[0], constant(*x[0]->graph, node->operands[1]->shape, indices), node->axis);
    });
  if (node->op != Op::View && node->op != Op::Reshape && node->op != Op::Concat)
    return Symbols(elementCount(fixed(node->shape)));
  Operation operation = *node;
  operation.dtype = DType::I64;
  operation.fill = 0;
  return moved(node->operands, operands, convertedTo(node->dtype, node->fill),
               [&](const std::vector<Value>& x) { return x[0]->graph->add(operation, x); });
}

} // namespace

void SizeArithmetic::assumeAxis(const Extent& extent) {
  if (axes_.size() < kMaxAssumedAxes && !isAtMost(1, extent))
    axes_.push_back(extent);
}

bool SizeArithmetic::isAtMost(const Extent& a, const Extent& b) const {
  const auto leavesRoom = [&](const Extent& axis) { return isAlwaysAtMost(axis - 1, b - a); };
  return isAlwaysAtMost(a, b) || std::ranges::any_of(axes_, leavesRoom);
}

Extent SizeArithmetic::min(const Extent& a, const Extent& b) const {
  if (isAtMost(a, b))
    return a;
  // A minimum names its operands twice, so a chain of them grows without bound.
  if (toString(a - b).size() > kMaxExtentText)
    fail("a length has become too intricate; give the sizes numbers with --shape");
  return isAtMost(b, a) ? b : minOf(a, b);
}

Extent SizeArithmetic::truncated(const Ratio& x) const {
  const Extent positive = max(x.numerator, 0);
  return floorDiv(positive, x.denominator) - floorDiv(positive - x.numerator, x.denominator);
}

Symbols SizeArithmetic::evaluate(Value node, const std::vector<Symbols>& operands) const {
  if (node->op == Op::Size)
    return {symbolOf(Ratio{node->extent}, node->dtype)};
  if (node->kind() == OpKind::Elementwise)
    return evaluateElementwise(node, operands);
  return node->op == Op::Reduce ? evaluateReduction(node, operands[0])
                                : evaluateMovement(node, operands);
}

Symbols SizeArithmetic::evaluateElementwise(Value node,
                                            const std::vector<Symbols>& operands) const {
  std::vector<Literal> literals;
  std::vector<Symbols> broadcast;
  for (size_t i = 0; i < operands.size(); ++i) {
    literals.push_back(numbersIn(operands[i], node->operands[i]->dtype));
    broadcast.push_back(moved({node->operands[i]}, {operands[i]}, 0,
                              [&](const auto& x) { return broadcastTo(x[0], node->shape); }));
  }
  // The numbers that stand in for sizes must not make a check fail.
  if (node->op == Op::CheckIndex &&
      !std::ranges::all_of(joined(operands[0], operands[1]), isNumber))
    return Symbols(broadcast[0].size());
  Symbols result;
  for (const Number number : computed(node->operands, literals,
                                      [&](const auto& x) { return x[0]->graph->add(*node, x); })) {
    Symbols here;
    for (const Symbols& operand : broadcast)
      here.push_back(operand[result.size()]);
    result.push_back(std::ranges::all_of(here, isNumber) ? number
                                                         : apply(node->op, node->dtype, here));
  }
  return result;
}

Symbols SizeArithmetic::evaluateReduction(Value node, const Symbols& operand) const {
  const Number neutral = convertedTo(node->dtype, neutralOf(node->combiner, node->dtype));
  const Symbols terms = moved(node->operands, {operand}, neutral, [&](const auto& x) {
    return view(x[0], node->domain(), node->maps[0]);
  });
  const int64_t count = elementCount(fixed(node->reduction));
  Symbols result;
  for (auto first = terms.begin(); first != terms.end(); first += count)
    result.push_back(
        std::accumulate(first + 1, first + count, *first, [&](const Symbol& a, const Symbol& b) {
          return apply(node->combiner, node->dtype, {a, b});
        }));
  return result;
}

Symbol SizeArithmetic::apply(Op op, DType type, const Symbols& operands) const {
  if (op == Op::Select && isNumber(operands[0]))
    return operands[std::get<Number>(operands[0]) != 0 ? 1 : 2];
  std::vector<Ratio> x;
  for (const Symbol& operand : operands) {
    const std::optional<Ratio> ratio = ratioOf(operand);
    // A size may not fit a narrower type.
    if (!ratio || (bytesOf(type) < 4 && type != DType::Bool))
      return Opaque{};
    x.push_back(*ratio);
  }
  if (op != Op::Select)
    return symbolOf(x.size() == 1 ? applyUnary(op, type, x[0]) : applyBinary(op, type, x[0], x[1]),
                    type);
  const Extent holds = isNotZero(x[0].numerator);
  return symbolOf(applyBinary(Op::Add, type, {holds * x[1].numerator, x[1].denominator},
                              {(1 - holds) * x[2].numerator, x[2].denominator}),
                  type);
}

std::optional<Ratio> SizeArithmetic::applyUnary(Op op, DType type, const Ratio& x) const {
  switch (op) {
  case Op::Neg:
    return Ratio{x.numerator * -1, x.denominator};
  case Op::Abs:
    return Ratio{max(x.numerator, x.numerator * -1), x.denominator};
  case Op::Floor:
    return Ratio{floorDiv(x.numerator, x.denominator)};
  case Op::Cast:
    if (isFloat(type))
      return x;
    return Ratio{type == DType::Bool ? isNotZero(x.numerator) : truncated(x)};
  default:
    return std::nullopt;
  }
}

std::optional<Ratio> SizeArithmetic::applyBinary(Op op, DType type, const Ratio& x,
                                                 const Ratio& y) const {
  const int64_t both = checkedMul(x.denominator, y.denominator);
  const Extent a = x.numerator * y.denominator;
  const Extent b = y.numerator * x.denominator;
  if (type == DType::Bool && (op == Op::And || op == Op::Or))
    op = op == Op::And ? Op::Min : Op::Max;
  switch (op) {
  case Op::Add:
    return Ratio{a + b, both};
  case Op::Sub:
    return Ratio{a - b, both};
  case Op::Mul:
    return Ratio{x.numerator * y.numerator, both};
  case Op::Min:
    return Ratio{min(a, b), both};
  case Op::Max:
    return Ratio{max(a, b), both};
  case Op::Less:
    return Ratio{less(a, b)};
  case Op::Equal:
    return Ratio{1 - isNotZero(a - b)};
  case Op::Div:
  case Op::Rem: {
    std::optional<Ratio> quotient = quotientOf(x, y);
    if (!quotient || (op == Op::Div && isFloat(type)))
      return quotient;
    const Extent times = truncated(*quotient);
    return op == Op::Div ? Ratio{times} : Ratio{a - times * b, both};
  }
  default:
    return std::nullopt;
  }
}

} // namespace nnc::onnx
