#include "frontend/onnx/folding.h"

#include "frontend/layers/shape.h"
#include "graph/build.h"
#include "graph/interpreter.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace nnc::onnx {
namespace {

/// An element counts as a multiple of the batch size if it is one for each of these. The last is a
/// prime beyond any bound or divisor that a model compares the batch size with.
constexpr std::array<int64_t, 3> kTrialBatches = {1, 2, 1'000'003};

/// What it costs to find and copy a node, in elements.
constexpr int64_t kStepsPerNode = 64;

/// A graph with only what `value` is computed from, for one sample.
Graph isolated(Value value, Budget& budget) {
  checkTable(dimsAt(value->shape, {}));
  std::map<size_t, Value> needed;
  for (std::vector<Value> pending{value}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    budget.spend(kStepsPerNode);
    if (node->op == Op::Input)
      fail("an operand must be known when compiling, but depends on the input {:?}", node->name);
    if (needed.emplace(node->id, node).second)
      pending.insert(pending.end(), node->operands.begin(), node->operands.end());
  }
  Graph graph({}, {kTrialBatches.back()});
  for (auto& [id, node] : needed) {
    std::vector<Value> operands = node->operands;
    for (Value& operand : operands)
      operand = needed.at(operand->id);
    Operation operation = *node;
    operation.shape = toShape(dimsAt(node->shape, {}));
    node = graph.add(std::move(operation), std::move(operands));
  }
  graph.results = {{.value = needed.at(value->id)}};
  return graph;
}

Elements evaluate(const Graph& graph, int64_t batch, Rounder round, Budget& budget) {
  for (const Value node : graph.nodes())
    budget.spend(elementCount(dimsAt(node->domain(), {batch})));
  Elements elements = interpret(graph, {}, {batch}).front();
  if (round)
    std::ranges::transform(elements, elements.begin(), round);
  return elements;
}

Numbers numbersOf(Value value, Rounder round, Budget& budget) {
  const Graph graph = isolated(value, budget);
  Numbers numbers;
  for (const auto element : evaluate(graph, 1, round, budget))
    numbers.push_back({static_cast<double>(element)});
  if (graph.nodesOf(Op::Size).empty())
    return numbers;
  for (const int64_t batch : kTrialBatches) {
    const Elements elements = evaluate(graph, batch, round, budget);
    for (size_t i = 0; i < numbers.size(); ++i) {
      Number& number = numbers[i];
      number.perSample |= batch == 2 && elements[i] != number.value;
      if (elements[i] != number.value * static_cast<double>(number.perSample ? batch : 1))
        failComputingWithBatch();
    }
  }
  return numbers;
}

} // namespace

void Budget::spend(int64_t steps) {
  spent_ += std::min(steps, kMaxSteps + 1);
  if (isExhausted())
    fail("computing the model's constants takes more than the limit of {} steps", kMaxSteps);
}

double numberOfType(DType type, double number) {
  const DType whole = type == DType::U64 && number >= 0 ? type : DType::I64;
  return static_cast<double>(isInteger(type) ? castNumber(convertedTo(whole, number), whole, type)
                                             : convertedTo(type, number));
}

void failComputingWithBatch() {
  fail("this computes with the symbolic batch size; fix it with --shape");
}

Tensor knownTensor(Graph& graph, Dims shape, Numbers numbers, DType type) {
  const auto constantOf = [&](auto field) {
    std::vector<double> values(numbers.size());
    std::ranges::transform(numbers, values.begin(), field);
    // Folding takes this cast in float64, and so sees all digits of a large integer.
    const bool fits = std::ranges::all_of(values, [](double x) { return std::abs(x) <= 1 << 24; });
    const DType exact = fits || type == DType::F32 ? DType::F32 : DType::F64;
    return cast(constant(graph, toShape(shape), std::move(values), exact), DType::F32);
  };
  Tensor tensor;
  tensor.countsSamples = std::ranges::any_of(numbers, &Number::perSample);
  if (!numbers.empty())
    tensor.value = constantOf(&Number::value);
  if (tensor.countsSamples)
    tensor.value = select(constantOf(&Number::perSample), tensor.value * sizeValue(graph, kBatch),
                          tensor.value);
  tensor.shape = std::move(shape);
  tensor.type = type;
  tensor.numbers = std::make_shared<const Numbers>(std::move(numbers));
  return tensor;
}

Tensor folded(const Tensor& x, Budget& budget, Rounder round) {
  if (!x.value || (x.numbers && !round))
    return x;
  if (!round && isInteger(x.type))
    round = std::trunc;
  Numbers numbers = numbersOf(x.value, round, budget);
  if (isBatched(x.value->shape))
    failMixingSamples();
  for (Number& number : numbers)
    number.value = numberOfType(x.type, number.value);
  return knownTensor(*x.value->graph, x.shape, std::move(numbers), x.type);
}

void checkDivisors(const Tensor& divisors, Budget& budget) {
  if (!isInteger(divisors.type))
    return;
  const Tensor known = folded(divisors, budget);
  if (std::ranges::count(*known.numbers, 0, &Number::value) != 0)
    fail("an integer is divided by zero");
}

Value wrappedTo(DType type, Value x) {
  const DTypeInfo& info = infoOf(type);
  const bool isSigned = info.kind == DTypeInfo::Kind::Signed;
  const double bits = 8 * static_cast<double>(info.bytes);
  if (!isInteger(type) || (bits >= 32 && isSigned))
    return x;
  if (bits >= 32)
    return select(less(x, 0), x + std::exp2(bits), x);
  const double lowest = isSigned ? -std::exp2(bits - 1) : 0;
  const Value shiftedLeft = (cast(x, DType::I32) - lowest) * std::exp2(32 - bits);
  return cast(elementwise(Op::ShiftRight, {shiftedLeft, 32 - bits}), DType::F32) + lowest;
}

// Positions are only ever folded, which looks at one sample: the last of each trial batch.
Tensor samplePositions(Graph& graph) {
  Tensor positions(broadcastTo(sizeValue(graph, kBatch) - 1, {kBatch}), {{1}, BatchPlace()},
                   DType::I64);
  positions.isPosition = true;
  return positions;
}

Numbers indicesWithinSample(const Tensor& indices, int64_t size, Budget& budget) {
  const Value start = (sizeValue(*indices.value->graph, kBatch) - 1) * static_cast<double>(size);
  return numbersOf(indices.value - start, nullptr, budget);
}

} // namespace nnc::onnx
