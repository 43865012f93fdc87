#pragma once

#include "frontend/net/source.h"

#include <memory>
#include <optional>
#include <variant>
#include <vector>

/// The syntax tree. Its spans point into the source, and names are the text of their spans.
/// Chains of operators are flat, so that the tree is only as deep as its brackets.
namespace nnc::net::ast {

struct Expr;
using ExprPtr = std::unique_ptr<Expr>;

/// A name, an expression or both: an argument, a block's parameter, a net's input or a statement.
struct Binding {
  std::optional<Span> name;
  ExprPtr value;
  /// Of a net's input, unless it is the default.
  std::optional<Span> type;
};

/// Statements in braces. The last has no name, and gives the value.
using Body = std::vector<Binding>;

struct Number {
  double value;
};

struct String {
  std::string_view text;
};

struct Name {
  std::string_view text;
};

struct List {
  std::vector<Expr> items;
};

/// `(boxes, scores)`.
struct Tuple {
  std::vector<Span> variables;
};

struct Unary {
  Span symbol;
  ExprPtr operand;
};

/// Operands with operators of one precedence between them, applied from the left.
struct Binary {
  std::vector<Expr> operands;
  std::vector<Span> symbols;
};

/// `tensor.shape`.
struct ShapeOf {
  ExprPtr tensor;
};

struct Index {
  ExprPtr list;
  ExprPtr index;
};

struct If {
  ExprPtr condition;
  Body ifTrue;
  Body ifFalse;
};

struct Call {
  std::optional<Span> label;
  Span callee;
  std::vector<Binding> arguments;
};

/// Calls and Repeats, each of which is given the value before it.
using Stages = std::vector<Expr>;

struct Repeat {
  std::optional<Span> label;
  std::optional<Span> index;
  ExprPtr from;
  ExprPtr to;
  /// Assignments that precede the stages.
  std::vector<Binding> definitions;
  Stages stages;
};

struct Pipeline {
  ExprPtr source;
  Stages stages;
};

struct Expr {
  /// Without the label.
  Span span;
  std::variant<Number, String, Name, List, Tuple, Unary, Binary, ShapeOf, Index, If, Call, Repeat,
               Pipeline>
      node;
};

struct Signature {
  Span name;
  /// The values are defaults, or for a net the shapes of its inputs.
  std::vector<Binding> parameters;
  Span span;
};

struct Block {
  Signature signature;
  Body body;
};

struct Net : Block {
  /// Calls.
  std::vector<Expr> losses;
};

struct File {
  /// Strings.
  std::vector<Expr> uses;
  std::vector<Block> blocks;
  std::optional<Net> net;
};

} // namespace nnc::net::ast
