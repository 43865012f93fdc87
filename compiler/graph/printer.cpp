#include "graph/printer.h"

#include "graph/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

namespace nnc {
namespace {

std::string nameText(std::string_view name) {
  if (!name.empty() && std::ranges::all_of(name, syntax::isWordCharacter))
    return std::string(name);
  std::string text = "\"";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || byte < ' ' || byte > '~')
      text += fmt::format("\\x{:02x}", byte);
    else
      text += c;
  }
  return text + '"';
}

/// A size's name must not read as a number or a function.
std::string sizeText(const std::string& name) {
  const std::string text = nameText(name);
  return (text[0] >= '0' && text[0] <= '9') || text == "min" ? '"' + text + '"' : text;
}

template <typename Range>
std::string listText(const Range& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string shapeText(const Shape& shape) {
  std::vector<std::string> extents;
  for (const Extent& extent : shape)
    extents.push_back(toString(extent, sizeText));
  return listText(extents);
}

std::string valuesText(const Literal& values) {
  std::vector<std::string> numbers(values.size());
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = numberText(values.dtype(), values[i]);
  return numbers.size() == 1 ? numbers[0] : listText(numbers);
}

/// Variables are `i0`, `i1`, ... for the `rank` axes of the result, then `k0`, `k1`, ...
std::string indexText(const Affine& index, size_t rank) {
  return toString(index, [&](size_t variable) {
    return variable < rank ? fmt::format("i{}", variable) : fmt::format("k{}", variable - rank);
  });
}

std::string operandText(const Node& node, size_t operand) {
  std::string text = fmt::format("%{}", node.operands[operand]->id);
  if (operand >= node.maps.size())
    return text;
  std::vector<std::string> indices;
  for (const Affine& index : node.maps[operand])
    indices.push_back(indexText(index, node.rank()));
  return text + listText(indices);
}

void printParameter(std::ostream& out, const Parameter& parameter) {
  if (parameter.role != Parameter{}.role)
    out << " role=" << syntax::kParameterRoles[static_cast<size_t>(parameter.role)];
  if (parameter.init != Parameter{}.init)
    out << " init=" << syntax::kInits[static_cast<size_t>(parameter.init)];
  if (parameter.scale != 0)
    out << fmt::format(" scale={}", parameter.scale);
  if (parameter.values)
    out << " values=" << listText(*parameter.values);
}

void printOperation(std::ostream& out, const Node& node) {
  if (node.op == Op::Scatter)
    out << syntax::kScatterPrefix << infoOf(node.combiner).name;
  else
    out << infoOf(node.op).name;
  if (node.op == Op::Reduce)
    out << ' ' << infoOf(node.combiner).name;
  if (node.op == Op::Input || node.op == Op::Label || node.op == Op::Param)
    out << ' ' << nameText(node.name);
  if (node.op == Op::Size)
    out << ' ' << toString(node.extent, sizeText);
  if (node.op == Op::Constant)
    out << ' ' << valuesText(*node.values);
  for (size_t i = 0; i < node.operands.size(); ++i)
    out << (i == 0 ? " " : ", ") << operandText(node, i);
  if (!node.reduction.empty())
    out << " over " << shapeText(node.reduction);
  if (node.op == Op::IfTraining && !node.name.empty())
    out << " unless_frozen=" << nameText(node.name);
  if (syntax::hasAxis(node.op))
    out << " axis=" << node.axis;
  if (node.fill != 0)
    out << fmt::format(" fill={}", node.fill);
  if (node.body)
    out << " body=b" << node.id;
  if (node.sharesTies)
    out << " shares_ties";
  printParameter(out, node.parameter);
}

void printPlacement(std::ostream& out, Storage storage, const Layout& layout) {
  std::vector<std::string> fields;
  if (!layout.order.empty())
    fields.push_back("order=" + listText(layout.order));
  if (layout.panel)
    fields.push_back(fmt::format("panel={}:{}", layout.panel->axis, layout.panel->size) +
                     (layout.panel->depth > 1 ? fmt::format("*{}", layout.panel->depth) : ""));
  if (!layout.halo.empty()) {
    std::vector<std::string> margins;
    margins.reserve(layout.halo.size());
    for (const auto& [before, after] : layout.halo)
      margins.push_back(before == after ? fmt::to_string(before)
                                        : fmt::format("{}:{}", before, after));
    fields.push_back("halo=" + listText(margins));
  }
  if (layout.fill != 0)
    fields.push_back(fmt::format("fill={}", layout.fill));
  if (layout.skewed)
    fields.emplace_back("skewed");

  if (storage != Storage::Inline || !fields.empty())
    out << ' ' << syntax::kStorages[static_cast<size_t>(storage)];
  if (!fields.empty())
    out << fmt::format("({})", fmt::join(fields, ", "));
}

void printOrigin(std::ostream& out, const Origin& origin) {
  if (origin == Origin{})
    return;
  out << " @" << (origin.label.empty() ? "" : nameText(origin.label) + ":")
      << nameText(origin.kind);
  if (origin.line != 0)
    out << " line=" << origin.line;
}

void printStatements(std::ostream& out, const Graph& graph, std::string_view indent) {
  for (const Value node : graph.nodes()) {
    if (node->body) {
      out << "body b" << node->id << '\n';
      printStatements(out, *node->body, "  ");
      out << "end\n";
    }
    out << indent << '%' << node->id << " = ";
    printOperation(out, *node);
    out << " : " << nameOf(node->dtype) << shapeText(node->shape);
    printPlacement(out, node->storage, node->layout);
    printOrigin(out, node->origin);
    out << '\n';
  }
  for (const Extent& condition : graph.conditions)
    out << indent << "require " << toString(condition, sizeText) << '\n';
  for (const Result& result : graph.results)
    out << indent << syntax::kResultRoles[static_cast<size_t>(result.role)] << ' '
        << nameText(result.name) << " = %" << result.value->id << '\n';
}

} // namespace

void print(std::ostream& out, const Graph& graph) {
  out << "nnir " << syntax::kVersion << '\n';
  out << "graph " << nameText(graph.name);
  if (graph.sizes.batch != 1)
    out << " batch=" << graph.sizes.batch;
  for (const auto& [name, bound] : graph.sizes.others)
    if (bound != 0)
      out << ' ' << sizeText(name) << '=' << bound;
  out << '\n';
  printStatements(out, graph, "");
}

} // namespace nnc
