#include "frontend/net/parser.h"

#include "frontend/net/lexer.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

namespace nnc::net {
namespace {

using namespace ast;
using Kind = Token::Kind;

constexpr int kMaxNesting = 64;
constexpr int kTightestPrecedence = 5;

/// 0 for anything but a binary operator.
int precedenceOf(const Token& token) {
  static const std::map<std::string_view, int> precedences = {
      {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<", 3}, {"<=", 3}, {">", 3},
      {">=", 3}, {"+", 4},  {"-", 4},  {"*", 5},  {"/", 5}, {"//", 5}, {"%", 5}};
  const auto found = precedences.find(token.span.text);
  return found == precedences.end() ? 0 : found->second;
}

bool fitsInLabel(const Token& token) {
  return token.kind == Kind::Name ||
         (token.kind == Kind::Number &&
          token.span.text.find_first_not_of("0123456789.") == std::string_view::npos);
}

ExprPtr boxed(Expr expression) {
  return std::make_unique<Expr>(std::move(expression));
}

/// Refuses names that occur twice.
class DistinctNames {
public:
  explicit DistinctNames(std::string_view what) : what_(what) {}

  void add(const Span& name) {
    if (const auto [first, isNew] = seen_.emplace(name.text, name); !isNew)
      failRepeated(name, first->second, fmt::format("the {} '{}' appears twice", what_, name.text));
  }

private:
  std::string_view what_;
  std::map<std::string_view, Span> seen_;
};

/// Recursive descent, with a method for each rule of the grammar.
class Parser {
public:
  explicit Parser(const Source& source) : tokens_(tokenize(source)) {}

  File file() {
    File file;
    while (peek().kind != Kind::End) {
      if (accept("use")) {
        file.uses.push_back(string());
      } else if (accept("block")) {
        file.blocks.push_back({blockSignature(), body()});
      } else if (accept("net")) {
        if (file.net)
          failRepeated(peek().span, file.net->signature.name, "a file holds only one net");
        file.net = net();
      } else {
        failExpecting("'net', 'block' or 'use'");
      }
    }
    return file;
  }

  Signature blockSignature() {
    return signature(
        [&](Binding& parameter) { parameter.value = accept("=") ? boxed(expression()) : nullptr; });
  }

  Expr loss() { return call({}, "the name of a loss"); }

  void expectEnd() const {
    if (peek().kind != Kind::End)
      failExpecting("nothing more");
  }

private:
  // Tokens.

  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
  }
  Span take() { return tokens_[position_++].span; }
  /// From `start` to the last token taken.
  Span since(const Span& start) const { return start.through(tokens_[position_ - 1].span); }

  /// Whether the next token can belong to the statement so far.
  bool continues() const { return !linesMatter_ || !peek().startsLine; }

  bool accept(std::string_view text) {
    const bool matches = peek().is(text);
    position_ += matches ? 1 : 0;
    return matches;
  }

  [[noreturn]] void failExpecting(std::string_view what) const {
    if (peek().kind != Kind::End)
      failAt(peek().span, "expected {}, but found '{}'", what, peek().span.text);
    failAt(tokens_[position_ > 0 ? position_ - 1 : 0].span, "expected {}, but the text ends here",
           what);
  }

  void expect(std::string_view text) {
    if (!accept(text))
      failExpecting(fmt::format("'{}'", text));
  }

  Span expect(Kind kind, std::string_view what) {
    if (peek().kind != kind)
      failExpecting(what);
    return take();
  }

  /// Returns `rule()`. Every cycle in the grammar passes through here, which bounds the stack.
  template <typename Rule>
  auto nested(const Rule& rule) {
    if (++depth_ > kMaxNesting)
      failAt(peek().span, "expressions are nested more than {} deep", kMaxNesting);
    auto result = rule();
    --depth_;
    return result;
  }

  /// Calls `item` for each of the items between two brackets. A comma may follow the last.
  template <typename Item>
  void commaSeparated(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    const bool outside = std::exchange(linesMatter_, false);
    while (!accept(close)) {
      item();
      if (!accept(",") && !peek().is(close))
        failExpecting(fmt::format("',' or '{}'", close));
    }
    linesMatter_ = outside;
  }

  // Declarations and statements.

  template <typename Rule>
  Signature signature(const Rule& afterName) {
    Signature result{.name = expect(Kind::Name, "a name")};
    DistinctNames names("name");
    commaSeparated("(", ")", [&] {
      const Span name = expect(Kind::Name, "a name");
      names.add(name);
      afterName(result.parameters.emplace_back(Binding{.name = name}));
    });
    result.span = since(result.name);
    return result;
  }

  Net net() {
    Net result;
    result.signature = signature([&](Binding& input) {
      if (!accept(":"))
        failExpecting("':' and the input's shape");
      if (peek().kind == Kind::Name && peek(1).is("["))
        input.type = take();
      input.value = boxed(expression());
    });
    result.body = body(&result.losses);
    return result;
  }

  /// Only a net's own body has `losses`.
  Body body(std::vector<Expr>* losses = nullptr) {
    expect("{");
    const bool outside = std::exchange(linesMatter_, true);
    Body statements;
    while (!peek().is("}")) {
      if (peek().kind == Kind::End)
        failExpecting("'}'");
      if (!peek().is("loss") || peek(1).is("=") || labelLength() > 0)
        statements.push_back(statement());
      else if (const Span keyword = take(); losses == nullptr)
        failAt(keyword, "a loss belongs directly in a net");
      else
        losses->push_back(loss());
      endStatement();
    }
    if (statements.empty() || statements.back().name)
      failExpecting("an expression that gives the result");
    linesMatter_ = outside;
    take();
    return statements;
  }

  void endStatement() const {
    if (!peek().startsLine && !peek().is("}") && peek().kind != Kind::End)
      failExpecting("'|>' or the end of the line");
  }

  bool atBinding() const { return peek().kind == Kind::Name && peek(1).is("="); }

  /// `name = value`, or just a value.
  Binding binding() {
    Binding result;
    if (atBinding()) {
      result.name = take();
      take();
    }
    result.value = boxed(expression());
    return result;
  }

  Binding statement() {
    if (precedenceOf(peek()) > 0 && !peek().is("-"))
      failAt(peek().span, "a statement cannot start with '{}'; end the line before with it",
             peek().span.text);
    Binding result = binding();
    const auto* call = std::get_if<Call>(&result.value->node);
    if (!result.name && call != nullptr && call->callee.text == "param")
      result.name = call->label;
    return result;
  }

  // Pipelines.

  Expr expression() {
    Expr source = binary(1);
    if (!accept("|>"))
      return source;
    const Span start = source.span;
    Pipeline pipeline{boxed(std::move(source)), stages()};
    return {since(start), std::move(pipeline)};
  }

  Stages stages() {
    Stages result;
    do {
      const std::optional<Span> name = label();
      if (peek().is("if"))
        failAt(peek().span, "a stage is one call or 'repeat'; put the whole pipeline in the 'if'");
      result.push_back(peek().is("repeat") ? nested([&] { return repeat(name); })
                                           : call(name, "a layer, a block or 'repeat'"));
    } while (accept("|>"));
    if (continues() && precedenceOf(peek()) > 0)
      failAt(peek().span, "'{}' cannot follow a pipeline; put the pipeline in parentheses",
             peek().span.text);
    return result;
  }

  /// How many tokens a label here has before its colon; 0 if there is none.
  size_t labelLength() const {
    for (size_t length = 1; fitsInLabel(peek(length - 1)); length += 2)
      if (!peek(length).is("."))
        return peek(length).is(":") ? length : 0;
    return 0;
  }

  std::optional<Span> label() {
    const size_t length = labelLength();
    if (length == 0)
      return std::nullopt;
    const Span name = peek().span.through(peek(length - 1).span);
    if (name.text.find_first_of(" \t\r\n") != std::string_view::npos ||
        name.text.starts_with('.') || name.text.ends_with('.'))
      failAt(name, "a label is names or integers joined by dots");
    position_ += length + 1;
    return name;
  }

  Expr call(const std::optional<Span>& label, std::string_view expected) {
    Call result{.label = label, .callee = expect(Kind::Name, expected)};
    if (continues() && peek().is("(")) {
      commaSeparated("(", ")", [&] {
        if (!atBinding() && !result.arguments.empty() && result.arguments.back().name)
          failAt(peek().span, "an argument without a name cannot follow one with a name");
        result.arguments.push_back(binding());
      });
    }
    return {since(result.callee), std::move(result)};
  }

  Expr repeat(const std::optional<Span>& label) {
    const Span keyword = take();
    Repeat result{.label = label};
    if (peek(1).is("in")) {
      result.index = expect(Kind::Name, "a name");
      take();
    }
    result.from = boxed(binary(1));
    expect("..");
    result.to = boxed(binary(1));
    const Span head = since(keyword);

    expect("{");
    const bool outside = std::exchange(linesMatter_, true);
    for (; atBinding(); endStatement())
      result.definitions.push_back(binding());
    result.stages = stages();
    linesMatter_ = outside;
    if (!accept("}"))
      failExpecting("'|>' or '}'");
    return {head, std::move(result)};
  }

  // Operators and operands.

  Expr binary(int precedence) {
    if (precedence > kTightestPrecedence)
      return nested([&] { return unary(); });
    Binary chain;
    chain.operands.push_back(binary(precedence + 1));
    while (continues() && precedenceOf(peek()) == precedence) {
      chain.symbols.push_back(take());
      chain.operands.push_back(binary(precedence + 1));
    }
    if (chain.symbols.empty())
      return std::move(chain.operands.front());
    const Span span = since(chain.operands.front().span);
    return {span, std::move(chain)};
  }

  Expr unary() {
    if (!peek().is("-") && !peek().is("!"))
      return postfix(primary());
    Unary result{take(), boxed(nested([&] { return unary(); }))};
    return {since(result.symbol), std::move(result)};
  }

  Expr postfix(Expr operand) {
    const Span start = operand.span;
    Expr result;
    if (continues() && accept(".")) {
      expect("shape");
      result.node = ShapeOf{boxed(std::move(operand))};
    } else if (continues() && accept("[")) {
      const bool outside = std::exchange(linesMatter_, false);
      result.node = Index{boxed(std::move(operand)), boxed(expression())};
      linesMatter_ = outside;
      expect("]");
    } else {
      return operand;
    }
    result.span = since(start);
    return nested([&] { return postfix(std::move(result)); });
  }

  Expr primary() {
    const std::optional<Span> name = label();
    const Token& token = peek();
    if (token.is("repeat"))
      failAt(token.span, "'repeat' needs an input: x |> repeat a..b {{ ... }}");
    if (name)
      return call(name, "a layer or a block after the label");
    if (token.is("if"))
      return conditional();
    if (token.is("["))
      return list();
    if (token.is("("))
      return parenthesised();
    if (token.kind == Kind::Number)
      return number();
    if (token.kind == Kind::String)
      return string();
    Expr result = call({}, "an expression");
    if (result.span.text == token.span.text)
      result.node = Name{token.span.text};
    return result;
  }

  Expr conditional() {
    const Span keyword = take();
    If result{.condition = boxed(binary(1)), .ifTrue = body()};
    expect("else");
    if (peek().is("if"))
      result.ifFalse.push_back({.value = boxed(nested([&] { return conditional(); }))});
    else
      result.ifFalse = body();
    return {since(keyword), std::move(result)};
  }

  Expr list() {
    const Span start = peek().span;
    List result;
    commaSeparated("[", "]", [&] { result.items.push_back(expression()); });
    return {since(start), std::move(result)};
  }

  Expr parenthesised() {
    const Span start = peek().span;
    std::vector<Expr> items;
    commaSeparated("(", ")", [&] { items.push_back(expression()); });
    if (items.empty())
      failAt(since(start), "expected an expression in the parentheses");
    if (items.size() == 1)
      return {since(start), std::move(items.front().node)};

    Tuple tuple;
    DistinctNames names("result");
    for (const Expr& item : items) {
      const auto* variable = std::get_if<Name>(&item.node);
      if (variable == nullptr)
        failAt(item.span, "a tuple holds only variables, which name the results; a list is [a, b]");
      tuple.variables.push_back({item.span.source, variable->text, item.span.line});
      names.add(tuple.variables.back());
    }
    return {since(start), std::move(tuple)};
  }

  Expr number() {
    const Span span = take();
    const char* begin = span.text.data();
    const char* end = begin + span.text.size();
    double value = 0;
    const auto [stop, error] = std::from_chars(begin, end, value);
    if (stop != end)
      failAt(span, "'{}' is not a number", span.text);
    if (error != std::errc())
      failAt(span, "this number is out of range");
    return {span, Number{value}};
  }

  Expr string() {
    const Span span = expect(Kind::String, "a file name in quotes");
    return {span, String{span.text.substr(1, span.text.size() - 2)}};
  }

  std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
  /// False inside parentheses and square brackets.
  bool linesMatter_ = true;
};

} // namespace

File parseFile(const Source& source) {
  return Parser(source).file();
}

Signature parseSignature(const Source& source) {
  return Parser(source).blockSignature();
}

Expr parseLoss(const Source& source) {
  Parser parser(source);
  Expr loss = parser.loss();
  parser.expectEnd();
  return loss;
}

} // namespace nnc::net
