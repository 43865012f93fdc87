#include "frontend/onnx/folding.h"

#include "frontend/layers/shape.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nnc::onnx {
namespace {

/// Larger results stay in the graph as the formula that makes them.
constexpr int64_t kMaxFoldedElements = 1 << 16;
constexpr int64_t kMaxFoldedTerms = 1 << 22;
/// Likewise for those that depend on sizes.
constexpr int64_t kMaxSymbols = 256;

/// What it costs to find and copy a node, or to compute a symbol, in elements.
constexpr int64_t kStepsPerNode = 64;

bool hasAtMost(const Shape& shape, int64_t elements) {
  return isFixed(shape) && elementCount(fixed(shape)) <= elements;
}

/// For symbols that are not opaque.
Value valueOf(Graph& graph, const Symbols& symbols, const Shape& shape, DType type) {
  Elements numbers;
  for (const Symbol& symbol : symbols)
    if (const auto* number = std::get_if<Number>(&symbol))
      numbers.push_back(*number);
  if (numbers.size() == symbols.size())
    return constant(graph, shape, Literal(type, numbers));
  const auto* ratio = std::get_if<Ratio>(symbols.data());
  if (symbols.size() == 1) {
    const Value whole = cast(sizeValue(graph, ratio->numerator, DType::I64), type);
    return reshape(ratio->denominator == 1 ? whole : whole / double(ratio->denominator), shape);
  }
  std::vector<Value> parts;
  for (const Symbol& symbol : symbols)
    parts.push_back(valueOf(graph, {symbol}, {1}, type));
  return reshape(concat(parts, 0), shape);
}

std::string describe(const std::vector<std::string>& inputs,
                     const std::vector<std::string>& sizes) {
  const std::vector<std::string>& names = inputs.empty() ? sizes : inputs;
  return fmt::format("an operand must be known when compiling, but depends on the {}{} {:?}",
                     inputs.empty() ? "size" : "input", names.size() == 1 ? "" : "s",
                     fmt::join(names, ", "));
}

} // namespace

NotKnown::NotKnown(std::vector<std::string> inputs, std::vector<std::string> sizes)
    : UserError(describe(inputs, sizes)), inputs(std::move(inputs)), sizes(std::move(sizes)) {}

Folder::Sources Folder::sourcesOf(Value x) {
  while (sources_.size() <= x->id) {
    const Value node = graph_.nodes()[sources_.size()];
    const bool isSmall =
        hasAtMost(node->shape, kMaxFoldedElements) && hasAtMost(node->domain(), kMaxFoldedTerms);
    Sources sources{.inputs = node->op == Op::Input || node->op == Op::Label,
                    .sizes = !node->extent.isFixed() || !isFixed(node->domain()),
                    .obstacles = node->op == Op::Param || (node->op != Op::Constant && !isSmall)};
    for (const Value operand : node->operands) {
      sources.inputs |= sources_[operand->id].inputs;
      sources.sizes |= sources_[operand->id].sizes;
      sources.obstacles |= sources_[operand->id].obstacles;
    }
    sources_.push_back(sources);
  }
  return sources_[x->id];
}

Value Folder::changing(Value x) {
  const Value copy = copyOf(x);
  sourcesOf(copy);
  sources_[copy->id] = {.inputs = true, .isChanging = true};
  return copy;
}

void Folder::keepFormula(Value x) {
  sourcesOf(x);
  sources_[x->id].obstacles = true;
}

std::vector<Value> Folder::upstreamOf(Value x, const std::function<bool(Value)>& isLeaf) {
  std::map<size_t, Value> found;
  for (std::vector<Value> pending{x}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    spend(kStepsPerNode);
    if (found.emplace(node->id, node).second && !(isLeaf && isLeaf(node)))
      pending.insert(pending.end(), node->operands.begin(), node->operands.end());
  }
  std::vector<Value> nodes;
  nodes.reserve(found.size());
  for (const auto& [id, node] : found)
    nodes.push_back(node);
  return nodes;
}

void Folder::failNotKnown(Value x) {
  std::vector<std::string> inputs;
  std::vector<std::string> sizes;
  for (const Value node : upstreamOf(x, nullptr)) {
    if (sourcesOf(node).isChanging)
      fail("an operand must be known when compiling, but changes from step to step of a loop");
    if (node->op == Op::Input)
      inputs.push_back(node->name);
    for (const Extent& extent : joined(node->domain(), {node->extent}))
      for (const std::string& size : extent.sizes())
        if (std::ranges::count(sizes, size) == 0)
          sizes.push_back(size);
  }
  throw NotKnown(std::move(inputs), std::move(sizes));
}

Elements Folder::numbersOf(Value x) {
  if (!isKnown(x))
    failNotKnown(x);
  checkTable(fixed(x->shape));
  Graph graph;
  std::map<size_t, Value> copies;
  for (const Value node : upstreamOf(x, nullptr)) {
    spend(elementCount(fixed(node->domain())));
    std::vector<Value> operands = node->operands;
    for (Value& operand : operands)
      operand = copies.at(operand->id);
    copies[node->id] = graph.add(*node, std::move(operands));
  }
  graph.results = {{.value = copies.at(x->id)}};
  return interpret(graph, {}, {}).front();
}

const Symbols* Folder::symbolsOf(Value x) {
  const auto isLeaf = [&](Value node) {
    return symbols_.contains(node->id) || isKnown(node) || !hasAtMost(node->domain(), kMaxSymbols);
  };
  for (const Value node : upstreamOf(x, isLeaf)) {
    const auto [entry, isNew] = symbols_.try_emplace(node->id);
    if (!isNew || !hasAtMost(node->domain(), kMaxSymbols))
      continue;
    if (isKnown(node)) {
      const Elements numbers = numbersOf(node);
      entry->second.emplace(numbers.begin(), numbers.end());
      continue;
    }
    std::vector<Symbols> operands;
    for (const Value operand : node->operands)
      if (const std::optional<Symbols>& symbols = symbols_.at(operand->id))
        operands.push_back(*symbols);
    spend(kStepsPerNode * elementCount(fixed(node->domain())));
    if (operands.size() == node->operands.size())
      entry->second = arithmetic_.evaluate(node, operands);
  }
  const std::optional<Symbols>& symbols = symbols_.at(x->id);
  return symbols ? &*symbols : nullptr;
}

Value Folder::folded(Value x) {
  const Sources sources = sourcesOf(x);
  if (x->op == Op::Constant || sources.inputs || sources.obstacles)
    return x;
  if (!sources.sizes)
    return constant(graph_, x->shape, Literal(x->dtype, numbersOf(x)));
  const Symbols* symbols = symbolsOf(x);
  const auto isOpaque = [](const Symbol& symbol) { return std::holds_alternative<Opaque>(symbol); };
  if (!symbols || std::ranges::any_of(*symbols, isOpaque))
    return x;
  const Value result = valueOf(graph_, *symbols, x->shape, x->dtype);
  symbols_.emplace(result->id, *symbols);
  return result;
}

Extents Folder::extentsOf(Value x) {
  Symbols symbols;
  if (const Symbols* found = isKnown(x) || readsInputs(x) ? nullptr : symbolsOf(x))
    symbols = *found;
  else
    std::ranges::copy(numbersOf(x), std::back_inserter(symbols));
  Extents extents;
  for (const Symbol& symbol : symbols) {
    const auto* ratio = std::get_if<Ratio>(&symbol);
    if (const auto* number = std::get_if<Number>(&symbol))
      extents.push_back(extentOf(*number));
    else if (ratio && ratio->denominator == 1)
      extents.push_back(ratio->numerator);
    else
      failNotKnown(x);
  }
  return extents;
}

std::optional<Extent> Folder::singleExtentOf(Value x) {
  const Symbols* symbols = productOf(x->shape) == 1 && !readsInputs(x) ? symbolsOf(x) : nullptr;
  const Ratio* ratio = symbols ? std::get_if<Ratio>(symbols->data()) : nullptr;
  return ratio && ratio->denominator == 1 ? std::optional(ratio->numerator) : std::nullopt;
}

Value Folder::shapeValue(const Shape& shape) {
  Symbols symbols;
  for (const Extent& extent : shape) {
    arithmetic_.assumeAxis(extent);
    symbols.push_back(extent.isFixed() ? Symbol(Number(extent.fixed())) : Ratio{extent});
  }
  return valueOf(graph_, symbols, {std::ssize(shape)}, DType::I64);
}

void Folder::spend(int64_t steps) {
  spent_ += std::min(steps, kMaxSteps + 1);
  if (isExhausted())
    fail("computing the model's constants takes more than the limit of {} steps", kMaxSteps);
}

} // namespace nnc::onnx
