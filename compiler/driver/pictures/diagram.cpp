#include "driver/pictures/diagram.h"

#include "driver/report.h"
#include "loops/lower.h"

#include <fmt/core.h>

namespace nnc {
namespace {

constexpr std::string_view kStyle = R"(
graph [ranksep=0.3]
node [fontname=Helvetica, fontsize=11, shape=box, style="rounded,filled", color="#7c9cc4", fillcolor="#e3edf9", height=0.3]
edge [fontname=Helvetica, fontsize=9, arrowsize=0.6, color="#555555", fontcolor="#555555"]
)";
constexpr std::string_view kTerminalStyle = R"(shape=ellipse, color=black, fillcolor="#fdf0d5")";

/// In bytes. Graphviz refuses a box that is very wide.
constexpr size_t kLongestLine = 300;

/// A line of a label, which Graphviz shows as it is.
std::string asLine(std::string_view text) {
  std::string line;
  for (const char c : printable(text.substr(0, kLongestLine))) {
    if (c == '"' || c == '\\')
      line += '\\';
    line += c == '&' ? std::string("&amp;") : std::string(1, c);
  }
  return line + (text.size() > kLongestLine ? "...\\n" : "\\n");
}

bool isKernel(Value node) {
  return node->storage == Storage::Memory && node->kind() != OpKind::Source;
}

std::string drawBox(std::string_view name, std::string_view label, std::string_view style = "") {
  return fmt::format("{} [label=\"{}\" {}]\n", name, label, style);
}

std::string boxOf(Value node) {
  return fmt::format("n{}", node->id);
}

/// Nothing for weights and constants, which have no box.
std::string drawArrow(Value from, std::string_view to) {
  if (from->op != Op::Input && !isKernel(from))
    return "";
  return fmt::format("{} -> {} [label=\"  {}\"]\n", boxOf(from), to, toString(from->shape));
}

std::string drawKernel(Value root) {
  const std::vector<Value> nodes = loops::nodesOfKernel(root);
  std::string label;
  for (const Origin& layer : loops::layersOf(nodes))
    label += asLine(describe(layer));
  std::string text = drawBox(boxOf(root), label);
  for (const Value node : nodes)
    for (const Value operand : node->operands)
      text += drawArrow(operand, boxOf(root));
  return text;
}

} // namespace

std::string drawKernels(const Graph& fused) {
  std::string text;
  for (const Value node : fused.nodes()) {
    if (node->op == Op::Input)
      text += drawBox(boxOf(node), asLine(node->name), kTerminalStyle);
    else if (isKernel(node))
      text += drawKernel(node);
  }
  for (size_t i = 0; const Result& result : fused.results) {
    const std::string box = fmt::format("result{}", i++);
    text += drawBox(box, asLine(result.name), kTerminalStyle) + drawArrow(result.value, box);
  }
  // A strict graph merges arrows with the same ends.
  return fmt::format("strict digraph model {{{}{}}}\n", kStyle, text);
}

} // namespace nnc
