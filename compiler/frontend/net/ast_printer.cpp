#include "frontend/net/ast_printer.h"

#include <fmt/format.h>

namespace nnc::net {
namespace {

using namespace ast;

std::string suffix(std::string_view keyword, const std::optional<Span>& name) {
  return name ? fmt::format(" {} {}", keyword, name->text) : "";
}

/// Something to print below a heading of its own.
template <typename Content>
struct Section {
  std::string_view heading;
  const Content& content;
};

class Printer {
public:
  std::string text;

  void print(const File& file) {
    for (const Expr& use : file.uses)
      node("use", use);
    for (const Block& block : file.blocks)
      declaration("block", block);
    if (!file.net)
      return;
    declaration("net", *file.net);
    ++depth_;
    for (const Expr& loss : file.net->losses)
      node("loss", loss);
    --depth_;
  }

private:
  template <typename... Children>
  void node(std::string_view heading, const Children&... children) {
    text += fmt::format("{:{}}{}\n", "", 2 * depth_, heading);
    ++depth_;
    (print(children), ...);
    --depth_;
  }

  void declaration(std::string_view keyword, const Block& block) {
    node(fmt::format("{} {}", keyword, block.signature.name.text),
         Section<Body>{"parameters", block.signature.parameters},
         Section<Body>{"body", block.body});
  }

  template <typename Item>
  void print(const std::vector<Item>& items) {
    for (const Item& item : items)
      print(item);
  }

  template <typename Content>
  void print(const Section<Content>& section) {
    node(section.heading, section.content);
  }

  void print(const Binding& binding) {
    if (!binding.name)
      print(binding.value);
    else if (binding.value)
      node(fmt::format("{}{} =", binding.name->text, suffix("of type", binding.type)),
           binding.value);
    else
      node(binding.name->text);
  }

  void print(const ExprPtr& expression) { print(*expression); }
  void print(const Expr& expression) {
    std::visit([this](const auto& alternative) { this->print(alternative); }, expression.node);
  }

  void print(const Span& variable) { print(Name{variable.text}); }
  void print(const Name& name) { node(fmt::format("name {}", name.text)); }
  void print(const Number& number) { node(fmt::format("number {}", number.value)); }
  void print(const String& string) { node(fmt::format("string {:?}", string.text)); }
  void print(const List& list) { node("list", list.items); }
  void print(const Tuple& tuple) { node("tuple", tuple.variables); }
  void print(const Unary& unary) {
    node(fmt::format("unary {}", unary.symbol.text), unary.operand);
  }
  void print(const ShapeOf& shape) { node("shape", shape.tensor); }
  void print(const Index& index) { node("index", index.list, index.index); }
  void print(const Pipeline& pipeline) { node("pipeline", pipeline.source, pipeline.stages); }

  void print(const Binary& binary) {
    std::string heading = "binary";
    for (const Span& symbol : binary.symbols)
      heading += fmt::format(" {}", symbol.text);
    node(heading, binary.operands);
  }

  void print(const If& choice) {
    node("if", choice.condition, Section<Body>{"then", choice.ifTrue},
         Section<Body>{"else", choice.ifFalse});
  }

  void print(const Call& call) {
    node(fmt::format("call {}{}", call.callee.text, suffix("labelled", call.label)),
         call.arguments);
  }

  void print(const Repeat& repeat) {
    node("repeat" + suffix("over", repeat.index) + suffix("labelled", repeat.label), repeat.from,
         repeat.to, repeat.definitions, Section<Stages>{"stages", repeat.stages});
  }

  int depth_ = 0;
};

} // namespace

std::string toString(const File& file) {
  Printer printer;
  printer.print(file);
  return printer.text;
}

} // namespace nnc::net
