#include "frontend/net/expander.h"

#include "frontend/net/operators.h"
#include "frontend/net/types.h"
#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>
#include <array>
#include <utility>

namespace nnc::net {
namespace {

constexpr int64_t kMaxSteps = 5'000'000;
constexpr size_t kMaxBlockDepth = 32;
/// Of expressions and repeats, through all blocks that are being expanded. Bounds the stack.
constexpr int kMaxDepth = 512;

constexpr auto kWords = std::to_array<std::string_view>(
    {"none", "same", "uniform", "nearest", "linear", "bilinear", "trilinear"});

std::string_view labelOf(const ast::Call& call) {
  return call.label ? call.label->text : "";
}

/// The work of reading all of a datum.
int64_t stepsToRead(const Datum& datum) {
  const auto* list = std::get_if<List>(&datum);
  return list != nullptr ? list->totalSize() : 0;
}

std::vector<std::string_view> visibleNames(const Variables& variables) {
  std::vector<std::string_view> names = {"true", "false", kBatchName};
  for (const Variables* scope = &variables; scope != nullptr; scope = scope->outer)
    for (const auto& [name, value] : scope->values)
      names.push_back(name);
  return joined(names, {kWords.begin(), kWords.end()});
}

/// Replaces the arguments that have no name by one list of them.
std::vector<Given> gathered(const std::vector<Given>& arguments) {
  std::vector<Datum> unnamed;
  std::vector<Given> result(1);
  for (const Given& argument : arguments) {
    if (argument.name.empty())
      unnamed.push_back(argument.datum);
    else
      result.push_back(argument);
  }
  result.front().datum = List(std::move(unnamed));
  return result;
}

/// For each parameter, the argument that is meant for it, if any.
std::vector<std::optional<Given>> match(const ast::Signature& signature,
                                        std::vector<Given> arguments) {
  const std::vector<ast::Binding>& parameters = signature.parameters;
  std::vector<std::optional<Given>> matched(parameters.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    Given& argument = arguments[position];
    size_t slot = position;
    if (!argument.name.empty())
      slot = std::ranges::find(parameters, argument.name,
                               [](const ast::Binding& each) { return each.name->text; }) -
             parameters.begin();
    if (slot >= parameters.size() && argument.name.empty())
      failAt(argument.span, "too many arguments for {}", signature.span.text);
    if (slot >= parameters.size())
      failAt(argument.span, "there is no argument '{}' in {}", argument.name, signature.span.text);
    if (matched[slot])
      failAt(argument.span, "the argument '{}' is given twice", argument.name);
    argument.name = parameters[slot].name->text;
    matched[slot] = std::move(argument);
  }
  return matched;
}

/// Counts one level of depth for as long as it lives.
class Deeper {
public:
  explicit Deeper(int& depth) : depth_(depth) {
    if (++depth_ > kMaxDepth)
      fail("blocks and expressions together are nested more than {} deep", kMaxDepth);
  }
  Deeper(const Deeper&) = delete;
  ~Deeper() { --depth_; }

private:
  int& depth_;
};

} // namespace

const Datum* Variables::find(std::string_view name) const {
  if (const auto found = values.find(name); found != values.end())
    return &found->second;
  return outer != nullptr ? outer->find(name) : nullptr;
}

Expander::Expander(Graph& graph, const Library& blocks, const Source* model, ApplyModel applyModel)
    : graph_(graph), blocks_(blocks), model_(model), applyModel_(std::move(applyModel)),
      growth_(graph) {}

Datum Expander::run(const ast::Body& body, Variables& variables) {
  Datum result;
  for (const ast::Binding& statement : body) {
    result = evaluate(*statement.value, variables);
    if (statement.name)
      variables.values[statement.name->text] = result;
    else if (&statement != &body.back() && !std::holds_alternative<Nothing>(result))
      failAt(statement.value->span,
             "this value is not used; assign it to a variable, or start the next line with '|>'");
  }
  return result;
}

// Expressions.

Given Expander::evaluate(std::string_view purpose, const ast::Expr& expression,
                         const Variables& variables) {
  Given given{purpose, evaluate(expression, variables), expression.span};
  spend(stepsToRead(given.datum));
  return given;
}

Given Expander::evaluate(const ast::Binding& argument, const Variables& variables) {
  Given given = evaluate(argument.name ? argument.name->text : "", *argument.value, variables);
  if (argument.name)
    given.span = argument.name->through(given.span);
  return given;
}

Datum Expander::evaluate(const ast::Expr& expression, const Variables& variables) {
  return blaming(expression.span, [&] {
    const Deeper deeper(depth_);
    spend(1);
    return std::visit([&](const auto& node) { return valueOf(node, expression.span, variables); },
                      expression.node);
  });
}

Datum Expander::valueOf(const ast::Number& number, const Span&, const Variables&) {
  return number.value;
}

Datum Expander::valueOf(const ast::String& string, const Span& span, const Variables&) {
  return Text{string.text, span.source};
}

Datum Expander::valueOf(const ast::Name& name, const Span& span, const Variables& variables) {
  if (const Datum* value = variables.find(name.text))
    return *value;
  if (name.text == "true" || name.text == "false")
    return name.text == "true";
  if (name.text == kBatchName)
    return kBatch;
  if (std::ranges::count(kWords, name.text) > 0 || typeNamed(name.text))
    return Word{name.text};
  if (find(span) != nullptr)
    failAt(span, "'{0}' needs an input: x |> {0}", name.text);
  failAt(span, "unknown variable '{}'{}", name.text,
         suggestion(name.text, visibleNames(variables)));
}

Datum Expander::valueOf(const ast::List& list, const Span&, const Variables& variables) {
  std::vector<Datum> items;
  items.reserve(list.items.size());
  for (const ast::Expr& item : list.items)
    items.push_back(evaluate(item, variables));
  return List(std::move(items));
}

Datum Expander::valueOf(const ast::Tuple& tuple, const Span&, const Variables& variables) {
  std::vector<Result> results;
  for (const Span& name : tuple.variables) {
    const Given result = evaluate("a result", {name, ast::Name{name.text}}, variables);
    results.push_back({Result::Role::Output, std::string(name.text), result.tensor()});
  }
  return Tuple{std::make_shared<const std::vector<Result>>(std::move(results))};
}

Datum Expander::valueOf(const ast::Unary& unary, const Span&, const Variables& variables) {
  const Given operand = evaluate("the operand", *unary.operand, variables);
  if (unary.symbol.text == "!")
    return !operand.flag();
  setOrigin(infoOf(Op::Neg).name, unary.symbol);
  return applyElementwise(graph_, Op::Neg, {operand});
}

Datum Expander::valueOf(const ast::Binary& binary, const Span&, const Variables& variables) {
  Given left = evaluate("the operand", binary.operands.front(), variables);
  for (size_t i = 0; i < binary.symbols.size(); ++i) {
    const Span& symbol = binary.symbols[i];
    const bool isLogical = symbol.text == "&&" || symbol.text == "||";
    if (isLogical && left.flag() == (symbol.text == "||"))
      break;
    const Given right = evaluate("the operand", binary.operands[i + 1], variables);
    if (const std::optional<Op> op = opOfSymbol(symbol.text))
      setOrigin(infoOf(*op).name, symbol);
    left.datum = blaming(left.span.through(right.span), [&] {
      Datum result =
          isLogical ? Datum(right.flag()) : applyBinary(graph_, symbol.text, left, right);
      checkSamplesApart(result);
      return result;
    });
    left.span = left.span.through(right.span);
  }
  return left.datum;
}

Datum Expander::valueOf(const ast::ShapeOf& shape, const Span&, const Variables& variables) {
  const Value x = evaluate("what has a shape", *shape.tensor, variables).tensor();
  std::vector<Datum> extents;
  for (const Extent& extent : x->shape)
    extents.push_back(datumOf(extent));
  return List(std::move(extents));
}

Datum Expander::valueOf(const ast::Index& index, const Span&, const Variables& variables) {
  const std::vector<Given> items = evaluate("what is indexed", *index.list, variables).items();
  const int64_t position = evaluate("the index", *index.index, variables).integer();
  const int64_t size = std::ssize(items);
  if (position < -size || position >= size)
    failAt(index.index->span, "a list of {} has no item {}", size, position);
  return items[floorMod(position, size)].datum;
}

Datum Expander::valueOf(const ast::If& choice, const Span&, const Variables& variables) {
  const bool holds = evaluate("the condition", *choice.condition, variables).flag();
  Variables inner{&variables};
  return run(holds ? choice.ifTrue : choice.ifFalse, inner);
}

Datum Expander::valueOf(const ast::Call& node, const Span& span, const Variables& variables) {
  return call(node, span, labelOf(node), std::nullopt, variables);
}

Datum Expander::valueOf(const ast::Repeat&, const Span&, const Variables&) {
  unreachable("repeat outside a pipeline");
}

Datum Expander::valueOf(const ast::Pipeline& pipeline, const Span&, const Variables& variables) {
  return pipe(evaluate(*pipeline.source, variables), pipeline.stages, variables);
}

// Pipelines and calls.

Datum Expander::pipe(Datum input, const ast::Stages& stages, const Variables& variables) {
  for (const ast::Expr& stage : stages) {
    input = blaming(stage.span, [&] {
      if (const auto* node = std::get_if<ast::Call>(&stage.node))
        return call(*node, stage.span, labelOf(*node), input, variables);
      return repeat(input, std::get<ast::Repeat>(stage.node), stage.span, variables);
    });
  }
  return input;
}

Datum Expander::repeat(Datum input, const ast::Repeat& repeat, const Span& span,
                       const Variables& variables) {
  const Deeper deeper(depth_);
  const int64_t from = evaluate("the start of the range", *repeat.from, variables).atLeast(0);
  const int64_t to = evaluate("the end of the range", *repeat.to, variables).integer();
  const ast::Expr& first = repeat.stages.front();
  const auto* only = repeat.stages.size() == 1 ? std::get_if<ast::Call>(&first.node) : nullptr;

  if (repeat.label)
    names_.enterLabelled(repeat.label->text, *repeat.label);
  for (int64_t index = from; index < to; ++index) {
    spend(1);
    Variables round{&variables};
    if (repeat.index)
      round.values[repeat.index->text] = static_cast<double>(index);
    run(repeat.definitions, round);
    const std::string label = std::to_string(index);
    if (only != nullptr && !only->label) {
      input = blaming(first.span, [&] { return call(*only, first.span, label, input, round); });
    } else {
      names_.enterScope(label);
      input = pipe(input, repeat.stages, round);
      names_.leave();
    }
  }
  if (repeat.label)
    leaveLayer(input, span);
  return input;
}

Datum Expander::call(const ast::Call& call, const Span& span, std::string_view label,
                     std::optional<Datum> piped, const Variables& variables) {
  const std::string_view kind = call.callee.text;
  const Callable* callee = find(call.callee);
  if (callee == nullptr && !labelledCalls_.contains(names_.qualified(kind)))
    failAt(call.callee, "unknown layer or block '{}'{}", kind,
           suggestion(kind, joined(blocks_.names(), standardLayers().names())));
  std::vector<Given> arguments;
  if (piped) {
    spend(stepsToRead(*piped));
    arguments.push_back({.datum = std::move(*piped)});
  }
  for (const ast::Binding& argument : call.arguments)
    arguments.push_back(evaluate(argument, variables));
  if (callee == nullptr && call.label)
    failAt(*call.label, "'{}' has its label already", kind);
  if (callee == nullptr)
    return callAgain(names_.qualified(kind), std::move(arguments), span);

  if (label.empty())
    names_.enterUnlabelled(kind, span);
  else
    names_.enterLabelled(label, call.label.value_or(span));
  if (call.label && !arguments.empty() && arguments.front().is<Value>())
    labelledCalls_[names_.current()] = {callee, arguments};
  setOrigin(kind, span);
  if (span.isUsers()) {
    layerName_ = names_.current();
    graph_.origin.label = label.empty() ? "" : layerName_;
  }
  Datum result = invokeAt(*callee, std::move(arguments), span);
  leaveLayer(result, span);
  spend(1);
  return result;
}

Datum Expander::callAgain(const std::string& name, std::vector<Given> input, const Span& span) {
  if (input.size() != 1 || !input.front().is<Value>())
    fail("'{}' takes only an input here; its other arguments are those of its first call", name);
  auto [callee, arguments] = labelledCalls_.at(name);
  arguments.front().datum = std::move(input.front().datum);

  // With names that start afresh, the layer asks for the same parameters as before.
  Names outer = std::exchange(names_, {});
  const bool wasCallingAgain = std::exchange(isCallingAgain_, true);
  // Cuts, measured parameters and running statistics all go by the first call.
  std::vector<Result> results = std::exchange(graph_.results, {});
  names_.enterLabelled(name, span);
  setOrigin(callee->signature->name.text, span);
  graph_.origin.label = layerName_ = name;
  Datum result = invokeAt(*callee, std::move(arguments), span);
  names_ = std::move(outer);
  isCallingAgain_ = wasCallingAgain;
  graph_.results = std::move(results);
  spend(1);
  return result;
}

Value Expander::declare(const std::string& key, Shape shape, Parameter parameter) {
  if (!isCallingAgain_)
    return parameters_[key] = param(graph_, key, std::move(shape), std::move(parameter));
  const auto first = parameters_.find(key);
  if (first == parameters_.end() || first->second->shape != shape)
    fail("this input needs '{}' of shape {}, which the layer's first call did not make", key,
         toString(shape));
  return first->second;
}

Datum Expander::invokeAt(const Callable& callee, std::vector<Given> arguments, const Span& span) {
  Datum result = callee.signature->name.isUsers()
                     ? invokeUsersBlock(callee, std::move(arguments), span)
                     : invoke(callee, std::move(arguments));
  checkSamplesApart(result);
  return result;
}

Datum Expander::invokeUsersBlock(const Callable& block, std::vector<Given> arguments,
                                 const Span& span) {
  const std::string_view name = block.signature->name.text;
  if (std::ranges::count(activeBlocks_, &block) > 0)
    fail("the block '{}' calls itself; blocks cannot recurse", name);
  if (activeBlocks_.size() == kMaxBlockDepth)
    fail("blocks are nested more than {} deep", kMaxBlockDepth);
  activeBlocks_.push_back(&block);
  const std::vector<Given> bound = bind(block, std::move(arguments));
  try {
    Datum result = runBlock(block, bound);
    activeBlocks_.pop_back();
    return result;
  } catch (const SourceError& error) {
    const std::string note = diagnostic(span, "note", fmt::format("in this call of '{}'", name));
    throw SourceError(fmt::format("{}\n{}", error.what(), note));
  }
}

Datum Expander::invoke(const Callable& callee, std::vector<Given> arguments) {
  std::vector<Given> bound = bind(callee, std::move(arguments));
  if (callee.builtin == nullptr)
    return runBlock(callee, bound);
  const auto declareLeaf = [this](std::string_view leaf, Shape shape, Parameter parameter) {
    spend(parameter.values ? std::ssize(*parameter.values) : 0);
    graph_.origin.label = layerName_;
    return declare(names_.parameterKey(leaf), std::move(shape), std::move(parameter));
  };
  const auto claimName = [this] {
    if (isCallingAgain_)
      fail("an onnx layer cannot share its weights");
    return names_.parameterKey({});
  };
  return callee.builtin->expand({graph_, std::move(bound), declareLeaf, claimName, applyModel_});
}

Datum Expander::runBlock(const Callable& block, const std::vector<Given>& arguments) {
  Variables variables;
  for (const Given& argument : arguments)
    variables.values[argument.name] = argument.datum;
  return run(*block.body, variables);
}

std::vector<Given> Expander::bind(const Callable& callee, std::vector<Given> arguments) {
  const ast::Signature& signature = *callee.signature;
  if (callee.builtin != nullptr && callee.builtin->variadic)
    arguments = gathered(arguments);
  const bool lacksInput = arguments.empty() || !arguments.front().is<Value>();
  spend(std::ssize(signature.parameters) * (1 + std::ssize(arguments)));

  std::vector<Given> bound;
  Variables earlier;
  for (std::optional<Given>& argument : match(signature, std::move(arguments))) {
    const auto& [name, fallback, type] = signature.parameters[bound.size()];
    if (!argument && !fallback)
      fail("the argument '{}' of {} is missing{}", name->text, signature.span.text,
           lacksInput && signature.parameters[0].name->text == "x" ? "; is a '|>' missing?" : "");
    bound.push_back(argument ? std::move(*argument) : evaluate(name->text, *fallback, earlier));
    earlier.values[name->text] = bound.back().datum;
  }
  return bound;
}

/// The user's blocks hide standard layers of the same name, but not from the prelude.
const Callable* Expander::find(const Span& name) const {
  const Callable* own = (name.isUsers() ? blocks_ : standardLosses()).find(name.text);
  return own != nullptr ? own : standardLayers().find(name.text);
}

void Expander::leaveLayer(const Datum& value, const Span& span) {
  const std::optional<std::string> name = names_.leave();
  const auto* tensor = std::get_if<Value>(&value);
  if (name && span.isUsers() && tensor != nullptr && isBatched((*tensor)->shape))
    graph_.results.push_back({Result::Role::Layer, *name, *tensor});
}

void Expander::checkSamplesApart(const Datum& value) {
  const auto* tensor = std::get_if<Value>(&value);
  if (model_ == nullptr || tensor == nullptr)
    return;
  checkBatchIsFirst((*tensor)->shape);
  for (; conditionsChecked_ < graph_.conditions.size(); ++conditionsChecked_)
    if (graph_.conditions[conditionsChecked_].dependsOn(kBatchName))
      fail("the shapes do not fit: they line up the batch axis with another axis");
}

void Expander::setOrigin(std::string_view kind, const Span& span) {
  if (span.isUsers())
    graph_.origin = {.kind = std::string(kind),
                     .line = span.source == model_ ? span.line : graph_.origin.line};
}

void Expander::spend(int64_t steps) {
  steps_ += steps;
  if (steps_ > kMaxSteps)
    fail("expanding the net takes more than the limit of {} steps", kMaxSteps);
  growth_.check();
}

} // namespace nnc::net
