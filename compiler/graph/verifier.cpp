#include "graph/verifier.h"

#include "graph/access.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace nnc {
namespace {

// Low enough that neither the sum of all buffers' bytes nor any offset or count of work overflows.
constexpr int64_t kMaxBufferElements = int64_t{1} << 40;
constexpr int64_t kMaxSpannedElements = int64_t{1} << 48;
constexpr int64_t kMaxTerms = int64_t{1} << 52;

using Sources = std::map<std::string_view, Value>;

void checkLayout(const Layout& layout, const Shape& shape) {
  if (!layout.order.empty() && !std::ranges::is_permutation(layout.order, allAxes(shape.size())))
    fail("the order must list each axis of {} once", toString(shape));
  if (layout.panel && (layout.panel->axis >= shape.size() || layout.panel->size < 1))
    fail("{} has no panels of {} along axis {}", toString(shape), layout.panel->size,
         layout.panel->axis);
  if (layout.panel && layout.panel->depth != 1 &&
      (shape.back() != layout.panel->depth || layout.panel->axis + 1 == shape.size() ||
       !layout.halo.empty()))
    fail("the depth of a panel must be a last axis of its own in {}", toString(shape));
  if (!layout.halo.empty() && layout.halo.size() != shape.size())
    fail("the halo must have one margin for each axis of {}", toString(shape));
  for (const Layout::Margin margin : layout.halo)
    if (margin.before < 0 || margin.after < 0)
      fail("a margin cannot be negative");
}

void checkMaps(const Node& node) {
  const bool readsThroughMaps = node.op == Op::View || node.kind() == OpKind::Reduction;
  if (!readsThroughMaps && !(node.maps.empty() && node.reduction.empty()))
    fail("{} takes no index maps and reduces nothing", infoOf(node.op).name);
}

/// In floating point, since these are the products that might overflow.
double productOf(const Dims& extents) {
  return std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies<double>());
}

double paddedElements(const Dims& shape, const Layout& layout) {
  double elements = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = layout.margin(axis);
    const int64_t panel = layout.panel && layout.panel->axis == axis ? layout.panel->size : 1;
    elements *= static_cast<double>(roundUp(before + shape[axis] + after, panel));
  }
  return elements;
}

/// An upper bound on the elements of a box that holds both an operand and all reads of it.
double spannedElements(const Dims& operand, const IndexMap& map, const Dims& domain) {
  double elements = 1;
  for (size_t axis = 0; axis < map.size(); ++axis) {
    double reach = std::abs(static_cast<double>(map[axis].constant()));
    for (const auto& [variable, coefficient] : map[axis].terms())
      reach += std::abs(static_cast<double>(coefficient)) * static_cast<double>(domain[variable]);
    elements *= std::max(reach, static_cast<double>(operand[axis]));
  }
  return elements;
}

/// Such as " (conv1, line 5)"; empty if nothing is known.
std::string placeOf(const Origin& origin) {
  const std::string& layer = origin.label.empty() ? origin.kind : origin.label;
  if (layer.empty())
    return {};
  return fmt::format(" ({}{})", layer,
                     origin.line == 0 ? "" : fmt::format(", line {}", origin.line));
}

/// Says what about a node is too large, if anything.
std::optional<std::string> findExcess(const Node& node) {
  // Until its bound is set, a size counts as 1.
  Sizes bounds = node.graph->sizes;
  std::string boundsText = fmt::format("a batch of {}", bounds.batch);
  for (auto& [name, value] : bounds.others)
    boundsText += fmt::format(", {}={}", name, value = std::max<int64_t>(value, 1));
  const auto past = [&](std::string_view what, const Shape& shape, int64_t limit,
                        std::string_view unit) {
    return fmt::format("{} {} is past the limit of {} {} at {}{}", what, toString(shape), limit,
                       unit, boundsText, placeOf(node.origin));
  };
  if (paddedElements(dimsAtBounds(node.shape, bounds), node.layout) > kMaxBufferElements)
    return past("the buffer for", node.shape, kMaxBufferElements, "elements");
  if (productOf(dimsAtBounds(node.reduction, bounds.withBatch(1))) > kMaxElements)
    return past("the reduction over", node.reduction, kMaxElements, "terms");
  const Dims domain = dimsAtBounds(node.domain(), bounds);
  if (productOf(domain) > kMaxTerms)
    return past("the work for", node.shape, kMaxTerms, "terms");
  for (size_t i = 0; i < node.maps.size(); ++i) {
    const Shape& operand = node.operands[i]->shape;
    if (spannedElements(dimsAtBounds(operand, bounds), node.maps[i], domain) > kMaxSpannedElements)
      return past("with its padding and strides, a read of", operand, kMaxSpannedElements,
                  "elements");
  }
  return std::nullopt;
}

void checkSizesAreKnown(const Extent& extent, const Graph& graph) {
  for (const std::string& name : extent.sizes())
    if (name != kBatchName && std::ranges::count(graph.sizes.others, name, &Sizes::Size::name) == 0)
      fail("no input has the size {}", name);
}

void checkNode(Value node, Sources& sources) {
  if (node->op == Op::Input || node->op == Op::Label || node->op == Op::Param) {
    if (node->name.empty())
      fail("this {} needs a name", infoOf(node->op).name);
    if (!sources.emplace(node->name, node).second)
      fail("two inputs, labels or parameters are called {}", node->name);
  }
  if (node->parameter.init == Parameter::Init::Given && !node->parameter.values)
    fail("the parameter {} is given, but has no values", node->name);
  checkMaps(*node);
  for (const Extent& extent : joined(node->domain(), {node->extent}))
    checkSizesAreKnown(extent, *node->graph);
  checkLayout(node->layout, node->shape);
}

void checkResult(const Result& result, const Graph& graph, const Sources& sources) {
  const Value value = result.value;
  if (!value || value->graph != &graph)
    fail("the result {} is not a node of this graph", result.name);
  if (result.role == Result::Role::Loss && (value->rank() != 1 || !isFloat(value->dtype)))
    fail("a loss is one float for each sample, not {}{}", nameOf(value->dtype),
         toString(value->shape));

  // A parameter that nothing reads may have been pruned.
  const auto source = sources.find(result.name);
  const bool namesParameter =
      result.role == Result::Role::Update || result.role == Result::Role::Probe;
  if (!namesParameter || source == sources.end())
    return;
  const Value parameter = source->second;
  if (parameter->op != Op::Param)
    fail("{} is not a parameter", result.name);
  if (result.role == Result::Role::Update && parameter->shape != value->shape)
    fail("the parameter {} has the shape {}, but its update has {}", result.name,
         toString(parameter->shape), toString(value->shape));
}

} // namespace

std::optional<Violation> findViolation(const Graph& graph) {
  Violation place;
  try {
    Sources sources;
    for (const Value node : graph.nodes()) {
      place.node = node;
      checkNode(node, sources);
      if (std::optional<std::string> excess = findExcess(*node))
        return Violation{.message = std::move(*excess), .node = node, .isPastLimit = true};
    }
    place.node = {};
    std::set<std::pair<Result::Role, std::string_view>> seen;
    for (const Result& result : graph.results) {
      checkResult(result, graph, sources);
      const bool mayRepeat =
          result.role == Result::Role::Loss || result.role == Result::Role::Layer;
      if (!mayRepeat && !seen.emplace(result.role, result.name).second)
        fail("two results are called {}", result.name);
      ++place.result;
    }
  } catch (const UserError& error) {
    place.message = error.what();
    return place;
  }
  return std::nullopt;
}

void verify(const Graph& graph) {
  const std::optional<Violation> violation = findViolation(graph);
  if (!violation)
    return;
  if (violation->isPastLimit)
    throw UserError(violation->message);
  throw InternalError(violation->node
                          ? fmt::format("node %{}: {}", violation->node->id, violation->message)
                          : violation->message);
}

} // namespace nnc
