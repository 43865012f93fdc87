#include "driver/pictures/diagram.h"

#include "driver/report.h"
#include "loops/lower.h"
#include "schedule/group.h"
#include "schedule/stage.h"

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

bool isStored(Value node) {
  return node->storage == Storage::Memory && node->kind() != OpKind::Source;
}

std::string drawBox(std::string_view name, std::string_view label, std::string_view style = "") {
  return fmt::format("{} [label=\"{}\" {}]\n", name, label, style);
}

std::string labelOf(const std::vector<Origin>& layers) {
  std::string label;
  for (const Origin& layer : layers)
    label += asLine(describe(layer));
  return label;
}

/// A box for each input and call, and for each concatenation whose parts are computed in place.
class Boxes {
public:
  explicit Boxes(const loops::Program& program) {
    for (const loops::Call& call : program.calls)
      for (const size_t stage : call.stages)
        calls_[stage] = &call;
  }

  std::string draw(Value node) const {
    const Member member{node, scratchStagesOf(node)};
    std::string text;
    if (const auto call = calls_.find(node->id); call == calls_.end())
      text = drawBox(nameOf(node), labelOf(loops::layersOf(member.nodes())));
    else if (call->second->stages.back() == node->id)
      text = drawBox(nameOf(node), labelOf(call->second->layers));
    for (const Value operand : member.operands())
      text += drawArrow(operand, nameOf(node));
    return text;
  }

  std::string nameOf(Value node) const {
    const auto call = calls_.find(node->id);
    return fmt::format("n{}", call == calls_.end() ? node->id : call->second->stages.back());
  }

  /// Nothing for weights and constants, which have no box.
  std::string drawArrow(Value from, std::string_view to) const {
    if ((from->op != Op::Input && !isStored(from)) || nameOf(from) == to)
      return "";
    return fmt::format("{} -> {} [label=\"  {}\"]\n", nameOf(from), to, toString(from->shape));
  }

private:
  /// By node id.
  std::map<size_t, const loops::Call*> calls_;
};

} // namespace

std::string drawKernels(const Graph& fused, const loops::Program& program) {
  const Boxes boxes(program);
  std::string text;
  for (const Value node : fused.nodes()) {
    if (node->op == Op::Input)
      text += drawBox(boxes.nameOf(node), asLine(node->name), kTerminalStyle);
    else if (isStored(node))
      text += boxes.draw(node);
  }
  for (size_t i = 0; const Result& result : fused.results) {
    const std::string box = fmt::format("result{}", i++);
    text += drawBox(box, asLine(result.name), kTerminalStyle) + boxes.drawArrow(result.value, box);
  }
  // A strict graph merges arrows with the same ends.
  return fmt::format("strict digraph model {{{}{}}}\n", kStyle, text);
}

} // namespace nnc
