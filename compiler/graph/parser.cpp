#include "graph/parser.h"

#include "graph/build.h"
#include "graph/growth_guard.h"
#include "graph/sizes.h"
#include "graph/syntax.h"
#include "graph/type_rules.h"
#include "graph/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

namespace nnc {
namespace {

template <typename Enum, size_t Count>
std::optional<Enum> acceptOneOf(Scanner& in, const std::array<std::string_view, Count>& names) {
  for (size_t i = 0; i < Count; ++i)
    if (in.accept(names[i]))
      return static_cast<Enum>(i);
  return std::nullopt;
}

template <typename Enum, size_t Count>
Enum parseOneOf(Scanner& in, const std::array<std::string_view, Count>& names) {
  if (const auto choice = acceptOneOf<Enum>(in, names))
    return *choice;
  in.expected(fmt::format("one of {}", fmt::join(names, ", ")));
}

/// Most lists have an item for each axis.
template <typename ParseItem>
auto parseList(Scanner& in, ParseItem parseItem, size_t maxItems = kMaxRank) {
  std::vector<decltype(parseItem())> items;
  in.expect('[');
  while (!in.accept(']')) {
    if (!items.empty() && !in.accept(','))
      in.expected("',' or ']'");
    if (items.size() == maxItems)
      in.failAtLastToken(fmt::format("this list is past the limit of {} items", maxItems));
    items.push_back(parseItem());
  }
  return items;
}

/// Only whole numbers are read with more digits than a double has, so that none is rounded twice.
Number parseElement(Scanner& in) {
  Scanner again = in;
  const auto number = in.number<double>();
  return std::abs(number) >= 0x1p53 && std::abs(number) <= 0x1p64 ? again.number<Number>() : number;
}

template <typename ParseValue>
auto parseValues(Scanner& in, ParseValue parseValue) {
  return in.at('[') ? parseList(in, parseValue, kMaxConstantElements) : std::vector{parseValue()};
}

/// Deeper brackets would overflow the stack.
constexpr int kDeepestExtent = 32;

Extent parseExtent(Scanner& in, int depth = 0);

Extent parseFactor(Scanner& in, int depth) {
  if (in.atNumber())
    return in.natural();
  const bool isMinimum = in.accept("min");
  if (!isMinimum && !in.at('('))
    return Extent::ofSize(in.name());
  in.expect('(');
  if (depth == kDeepestExtent)
    in.failAtLastToken(fmt::format("brackets are past the limit of {} levels", kDeepestExtent));
  Extent inner = parseExtent(in, depth + 1);
  if (isMinimum) {
    in.expect(',');
    inner = minOf(inner, parseExtent(in, depth + 1));
  }
  in.expect(')');
  return inner;
}

int64_t parsePositive(Scanner& in) {
  const int64_t number = in.natural();
  if (number == 0)
    in.failAtLastToken("this must be at least 1");
  return number;
}

Extent parseExtent(Scanner& in, int depth) {
  Extent sum;
  do {
    const int64_t sign = in.accept('-') ? -1 : 1;
    Extent product = parseFactor(in, depth);
    for (bool divides = false; (divides = in.accept('/')) || in.accept('*');)
      product = divides ? floorDiv(product, parsePositive(in)) : product * parseFactor(in, depth);
    sum = sum + product * sign;
  } while (in.at('-') || in.accept('+'));
  return sum;
}

Shape parseShape(Scanner& in) {
  return parseList(in, [&] { return parseExtent(in); });
}

size_t parseAxis(Scanner& in) {
  return static_cast<size_t>(in.natural());
}

Op opCalled(const Scanner& in, std::string_view name) {
  const std::optional<Op> op = opNamed(name);
  if (!op)
    in.failAtLastToken(fmt::format("there is no op called {}", name));
  return *op;
}

/// With its combiner, if it has one.
Operation parseOp(Scanner& in) {
  const std::string_view name = in.word();
  if (name.starts_with(syntax::kScatterPrefix))
    return {.op = Op::Scatter,
            .combiner = opCalled(in, name.substr(syntax::kScatterPrefix.size()))};
  Operation operation{.op = opCalled(in, name)};
  if (operation.op == Op::Reduce)
    operation.combiner = opCalled(in, in.word());
  return operation;
}

/// A node's rank comes after its indices. Until then, `k0` has this number.
constexpr size_t kFirstReduced = kMaxRank;

Affine parseVariable(Scanner& in) {
  const std::string_view name = in.word();
  const char* end = name.data() + name.size();
  size_t number = kMaxRank;
  const bool isNumbered = std::from_chars(name.data() + 1, end, number).ptr == end;
  if ((name[0] != 'i' && name[0] != 'k') || !isNumbered || number >= kMaxRank)
    in.failAtLastToken("a variable is i0, i1, ... for the result's axes, or k0, k1, ... for the "
                       "reduction's");
  return Affine::variable(name[0] == 'i' ? number : kFirstReduced + number);
}

Affine parseTerm(Scanner& in) {
  if (!in.atNumber())
    return parseVariable(in);
  const int64_t factor = in.natural();
  return in.accept('*') ? parseVariable(in) * factor : factor;
}

Affine parseIndex(Scanner& in) {
  Affine index;
  do {
    const int64_t sign = in.accept('-') ? -1 : 1;
    index = index + parseTerm(in) * sign;
  } while (in.at('-') || in.accept('+'));
  const auto isTooLarge = [](int64_t number) { return std::abs(number) > kMaxElements; };
  if (isTooLarge(index.constant()) ||
      std::ranges::any_of(index.terms(), isTooLarge, &Affine::Term::coefficient))
    in.failAtLastToken(fmt::format("this index adds up past the limit of {}", kMaxElements));
  return index;
}

void numberVariables(Operation& operation) {
  IndexMap numbers = variables(kFirstReduced);
  std::ranges::copy(variables(kMaxRank, operation.rank()), std::back_inserter(numbers));
  for (IndexMap& map : operation.maps) {
    for (size_t variable = operation.rank(); variable < kFirstReduced; ++variable)
      if (dependsOn(map, variable))
        fail("{} has no axis for i{}", toString(operation.shape), variable);
    map = substitute(map, numbers);
  }
}

bool acceptParameterField(Scanner& in, Parameter& parameter) {
  if (in.acceptKey("role"))
    parameter.role = parseOneOf<Parameter::Role>(in, syntax::kParameterRoles);
  else if (in.acceptKey("init"))
    parameter.init = parseOneOf<Parameter::Init>(in, syntax::kInits);
  else if (in.acceptKey("scale"))
    parameter.scale = in.number<double>();
  else if (in.acceptKey("values"))
    parameter.values = std::make_shared<const std::vector<float>>(
        parseValues(in, [&] { return in.number<float>(); }));
  else
    return false;
  return true;
}

bool acceptAttribute(Scanner& in, Operation& operation) {
  const Op op = operation.op;
  if (in.accept("over"))
    operation.reduction = parseShape(in);
  else if (op == Op::IfTraining && in.acceptKey("unless_frozen"))
    operation.name = in.name();
  else if (syntax::hasAxis(op) && in.acceptKey("axis"))
    operation.axis = parseAxis(in);
  else if (op == Op::View && in.acceptKey("fill"))
    operation.fill = in.number<double>();
  else if (in.accept("shares_ties"))
    operation.sharesTies = true;
  else
    return op == Op::Param && acceptParameterField(in, operation.parameter);
  return true;
}

DType parseDType(Scanner& in) {
  std::vector<std::string_view> names;
  for (const DTypeInfo& type : allDTypes()) {
    if (in.accept(type.name))
      return type.dtype;
    names.push_back(type.name);
  }
  in.expected(fmt::format("one of {}", fmt::join(names, ", ")));
}

/// An elementwise op may leave its type to its operands.
void parseType(Scanner& in, Operation& operation, const std::vector<Value>& operands) {
  if (operation.kind() == OpKind::Elementwise && !in.at(':')) {
    operation.dtype = operands.back()->dtype;
    for (const Value operand : operands)
      operation.shape = broadcastShapes(operation.shape, operand->shape);
    return;
  }
  in.expect(':');
  operation.dtype = parseDType(in);
  operation.shape = parseShape(in);
}

Layout::Margin parseMargin(Scanner& in) {
  const int64_t before = in.natural();
  return {before, in.accept(':') ? in.natural() : before};
}

Layout parseLayout(Scanner& in) {
  Layout layout;
  do {
    if (in.acceptKey("order")) {
      layout.order = parseList(in, [&] { return parseAxis(in); });
    } else if (in.acceptKey("panel")) {
      const size_t axis = parseAxis(in);
      in.expect(':');
      layout.panel = {axis, in.natural(), in.accept('*') ? in.natural() : 1};
    } else if (in.acceptKey("halo")) {
      layout.halo = parseList(in, [&] { return parseMargin(in); });
    } else if (in.acceptKey("fill")) {
      layout.fill = in.number<double>();
    } else if (in.accept("skewed")) {
      layout.skewed = true;
    } else {
      in.expected("one of order, panel, halo, fill, skewed");
    }
  } while (in.accept(','));
  in.expect(')');
  return layout;
}

Origin parseOrigin(Scanner& in) {
  Origin origin{.kind = in.name()};
  if (in.accept(':'))
    origin.label = std::exchange(origin.kind, in.name());
  if (in.acceptKey("line"))
    origin.line = static_cast<int>(in.natural(std::numeric_limits<int>::max()));
  return origin;
}

class Parser {
public:
  void parseLine(Scanner in) {
    if (in.atEnd())
      return;
    if (body_ && !Scanner(in).accept("end")) {
      body_->parseLine(in);
      return;
    }
    try {
      parseStatement(in);
      growth_.check();
    } catch (const ParseError&) {
      throw;
    } catch (const UserError& typeError) {
      in.failAtLine(typeError.what());
    }
    if (!in.atEnd())
      in.expected("the end of the line");
    nodeLines_.resize(graph_.nodes().size(), in);
    resultLines_.resize(graph_.results.size(), in);
  }

  Graph finish() {
    if (body_)
      bodyLine_->failAtLine("this body has no end");
    if (const auto violation = findViolation(graph_))
      (violation->node ? nodeLines_[violation->node->id] : resultLines_[violation->result])
          .failAtLine(violation->message);
    graph_.origin = {};
    return std::move(graph_);
  }

private:
  void parseStatement(Scanner& in) {
    if (in.accept('%')) {
      parseNode(in);
    } else if (const auto role = acceptOneOf<Result::Role>(in, syntax::kResultRoles)) {
      std::string name = in.name();
      in.expect('=');
      graph_.results.push_back({*role, std::move(name), parseReference(in)});
    } else if (in.accept("graph")) {
      graph_.name = in.name();
      while (!in.atEnd()) {
        const std::string size = in.name();
        in.expect('=');
        graph_.sizes.set(size, parsePositive(in));
      }
    } else if (!isBody_ && in.accept("body")) {
      beginBody(in);
    } else if (body_ && in.accept("end")) {
      endBody();
    } else if (in.accept("require")) {
      graph_.conditions.push_back(parseExtent(in));
    } else if (in.accept("nnir")) {
      if (in.natural() != syntax::kVersion)
        in.failAtLastToken(fmt::format("this nnc reads only version {}", syntax::kVersion));
    } else {
      in.expected("a node such as '%y = exp %x', or a result such as 'output y = %y'");
    }
  }

  void beginBody(Scanner& in) {
    bodyLine_ = in;
    body_ = std::make_unique<Parser>();
    body_->isBody_ = true;
    body_->graph_.name = in.name();
    body_->graph_.sizes = graph_.sizes;
  }

  void endBody() {
    Graph body = std::exchange(body_, nullptr)->finish();
    for (const Extent& condition : conditionsOf(body))
      requireAtMost(graph_, 0, condition);
    const std::string name = body.name;
    bodies_[name] = std::make_shared<const Graph>(std::move(body));
  }

  std::shared_ptr<const Graph> parseBodyName(Scanner& in) const {
    const auto body = bodies_.find(in.name());
    if (body == bodies_.end())
      in.failAtLastToken("no body of this name is defined above");
    return body->second;
  }

  void parseNode(Scanner& in) {
    const std::string_view name = in.word();
    if (values_.contains(name))
      in.failAtLastToken(fmt::format("%{} is already defined", name));
    in.expect('=');

    Operation operation = parseOp(in);
    if (operation.op == Op::Input || operation.op == Op::Label || operation.op == Op::Param)
      operation.name = in.name();
    if (operation.op == Op::Size)
      operation.extent = parseExtent(in);
    Elements values;
    if (operation.op == Op::Constant)
      values = parseValues(in, [&] { return parseElement(in); });
    std::vector<Value> operands;
    if (operation.kind() != OpKind::Source)
      operands = parseOperands(in, operation.maps);
    if (operation.op == Op::Scan && in.acceptKey("body"))
      operation.body = parseBodyName(in);
    while (acceptAttribute(in, operation)) {
    }
    parseType(in, operation, operands);
    numberVariables(operation);
    if (operation.op == Op::Constant)
      operation.values = std::make_shared<const Literal>(
          operation.dtype == DType::F32 ? DType::F64 : operation.dtype, values);

    if (const auto storage = acceptOneOf<Storage>(in, syntax::kStorages)) {
      operation.storage = *storage;
      operation.layout = in.accept('(') ? parseLayout(in) : Layout{};
    }
    graph_.origin = in.accept('@') ? parseOrigin(in) : Origin{};
    values_[name] = graph_.add(std::move(operation), std::move(operands));
  }

  /// After the first operand, a number stands for a scalar constant of the last tensor's type.
  std::vector<Value> parseOperands(Scanner& in, std::vector<IndexMap>& maps) {
    std::vector<Operand> operands;
    Value like;
    do {
      if (operands.empty() || in.at('%'))
        operands.emplace_back(like = parseReference(in));
      else
        operands.emplace_back(parseElement(in));
      checkGraphSize(operands.size());
      if (in.at('['))
        maps.push_back(parseList(in, [&] { return parseIndex(in); }));
    } while (in.accept(','));

    graph_.origin = {};
    std::vector<Value> values;
    values.reserve(operands.size());
    for (const Operand& operand : operands)
      values.push_back(operand.tensor() ? operand.tensor() : scalarLike(like, operand.number()));
    return values;
  }

  Value parseReference(Scanner& in) const {
    in.expect('%');
    const std::string_view name = in.word();
    const auto value = values_.find(name);
    if (value == values_.end())
      in.failAtLastToken(fmt::format("%{} is not defined above", name));
    return value->second;
  }

  Graph graph_{"model"};
  GrowthGuard growth_{graph_};
  std::map<std::string_view, Value> values_;
  /// Where each node and each result was written.
  std::vector<Scanner> nodeLines_;
  std::vector<Scanner> resultLines_;

  std::map<std::string, std::shared_ptr<const Graph>> bodies_;
  /// For the lines from `body` to `end`.
  std::unique_ptr<Parser> body_;
  std::optional<Scanner> bodyLine_;
  bool isBody_ = false;
};

} // namespace

Graph parseGraph(std::string_view text) {
  const std::string_view start = text.substr(0, 0);
  Parser parser;
  for (int number = 1; !text.empty(); ++number) {
    const size_t length = std::min(text.find('\n'), text.size());
    parser.parseLine(Scanner(text.substr(0, length), number));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  Graph graph = parser.finish();
  if (graph.results.empty())
    throw ParseError("the graph has no results, such as 'output y = %y'", start, 1);
  return graph;
}

} // namespace nnc
