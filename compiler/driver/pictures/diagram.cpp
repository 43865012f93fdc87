#include "driver/pictures/diagram.h"

#include "driver/report.h"
#include "target/stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace nnc {
namespace {

constexpr std::string_view kStyle = R"(
graph [fontname=Helvetica, style="rounded,filled", color="#7c9cc4", fillcolor="#e3edf9", ranksep=0.3]
node [fontname=Helvetica, fontsize=11, shape=box, style="rounded,filled", fillcolor=white, height=0.3]
edge [fontname=Helvetica, fontsize=9, arrowsize=0.6, color="#555555", fontcolor="#555555"]
)";

/// In bytes. Graphviz refuses a box that is very wide.
constexpr size_t kLongestLabel = 300;

/// A string that Graphviz shows as it is.
std::string asLabel(std::string_view text) {
  std::string label = "\"";
  for (const char c : printable(text.substr(0, kLongestLabel))) {
    if (c == '"' || c == '\\')
      label += '\\';
    label += c == '&' ? std::string("&amp;") : std::string(1, c);
  }
  return label + (text.size() > kLongestLabel ? "...\"" : "\"");
}

class Diagram {
public:
  explicit Diagram(const Graph& graph) : boxOf_(graph.nodes().size()) {
    for (const Value node : graph.nodes()) {
      if (node->op == Op::Input)
        boxOf_[node->id] = addTerminal(node->name);
      else if (node->storage == Storage::Memory && node->kind() != OpKind::Source)
        boxOf_[node->id] = addKernel(node);
    }
    for (const Result& result : graph.results)
      connectBuffer(result.value, addTerminal(result.name));
  }

  std::string text() const {
    std::string text = fmt::format("digraph model {{{}{}", kStyle, boxes_);
    for (const auto& [ends, label] : edges_)
      text += fmt::format("n{} -> n{} [label={}]\n", ends.first, ends.second, asLabel(label));
    return text + "}\n";
  }

private:
  size_t addBox(std::string_view label, std::string_view attributes = "") {
    boxes_ += fmt::format("n{} [label={}{}]\n", boxCount_, asLabel(label), attributes);
    return boxCount_++;
  }

  size_t addTerminal(const std::string& name) {
    return addBox(name, R"(, shape=ellipse, fillcolor="#fdf0d5")");
  }

  void connectBuffer(Value buffer, size_t reader) {
    if (const auto writer = boxOf_[buffer->id])
      edges_[{*writer, reader}] = "  " + toString(buffer->shape);
  }

  /// Returns the box of the layer that `root` belongs to.
  size_t addKernel(Value root) {
    boxes_ += fmt::format("subgraph cluster{} {{\n", root->id);
    std::vector<std::pair<Origin, size_t>> layers;
    const auto boxFor = [&](Value node) {
      const auto found = std::ranges::find(layers, node->origin, &std::pair<Origin, size_t>::first);
      return found != layers.end()
                 ? found->second
                 : layers.emplace_back(node->origin, addBox(describe(node->origin))).second;
    };

    for (const Value stage : joined(scratchStagesOf(root), {root}))
      for (const Value node : nodesOfStage(stage))
        for (const Value operand : node->operands) {
          const size_t box = boxFor(node);
          if (operand->storage == Storage::Memory || operand->kind() == OpKind::Source)
            connectBuffer(operand, box);
          else if (boxFor(operand) != box)
            edges_.try_emplace({boxFor(operand), box});
        }
    const size_t rootBox = boxFor(root);
    boxes_ += "}\n";
    return rootBox;
  }

  /// By node: the box that writes its buffer.
  std::vector<std::optional<size_t>> boxOf_;
  size_t boxCount_ = 0;
  std::string boxes_;
  std::map<std::pair<size_t, size_t>, std::string> edges_;
};

} // namespace

std::string drawKernels(const Graph& fused) {
  return Diagram(fused).text();
}

} // namespace nnc
