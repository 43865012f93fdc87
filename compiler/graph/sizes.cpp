#include "graph/sizes.h"

#include "graph/rewrite.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

void addCondition(std::vector<Extent>& conditions, const Extent& atLeastZero) {
  if (std::ranges::count(conditions, atLeastZero) == 0 && !isAlwaysAtMost(0, atLeastZero))
    conditions.push_back(atLeastZero);
}

bool isNeverZero(const Extent& extent) {
  return !extent.range({0}).contains({0, 0});
}

/// The batch, and then the other sizes in order.
std::vector<std::string> namesOf(const Sizes& sizes) {
  std::vector<std::string> names{std::string(kBatchName)};
  for (const Sizes::Size& size : sizes.others)
    names.push_back(size.name);
  return names;
}

/// A size that `zero == 0` leaves only one choice for, with that choice; or nothing.
Extent::Replacements solved(const Extent& zero, const Sizes& sizes) {
  const std::vector<std::string> names = namesOf(sizes);
  for (size_t i = 1; i < names.size(); ++i) {
    Shape choices;
    for (size_t earlier = 0; earlier < i; ++earlier)
      choices.push_back(Extent::ofSize(names[earlier]));
    const Extent atZero = zero.substitute({{names[i], 0}});
    if (const auto root = exactQuotient(atZero, atZero - zero.substitute({{names[i], 1}}));
        root && root->isFixed())
      choices.push_back(*root);
    for (const Extent& choice : choices)
      if (const auto factor = exactQuotient(zero, Extent::ofSize(names[i]) - choice);
          factor && isNeverZero(*factor))
        return {{names[i], choice}};
  }
  return {};
}

} // namespace

bool requireAtMost(Graph& graph, const Extent& left, const Extent& right) {
  if (isAlwaysAtMost(right + 1, left))
    return false;
  addCondition(graph.conditions, right - left);
  return true;
}

bool mayBeEqual(const Extent& left, const Extent& right) {
  // A model that fits only one number of samples has a fault, or should say that number.
  const auto fixesBatch = [](const Extent& a, const Extent& b) {
    return a.isFixed() && b.dependsOn(kBatchName);
  };
  return !isNeverZero(left - right) && !fixesBatch(left, right) && !fixesBatch(right, left);
}

const Extent& simplerOf(const Extent& left, const Extent& right) {
  const auto complexity = [](const Extent& extent) {
    const std::string text = toString(extent);
    return std::tuple(!extent.isFixed(), extent != kBatch, !extent.asSize(), text.size(), text);
  };
  return complexity(right) < complexity(left) ? right : left;
}

bool requireEqual(Graph& graph, const Extent& left, const Extent& right) {
  return mayBeEqual(left, right) && requireAtMost(graph, left, right) &&
         requireAtMost(graph, right, left);
}

std::vector<Extent> conditionsOf(const Graph& graph) {
  std::vector<Extent> conditions = graph.conditions;
  Shape seen;
  for (const Value node : graph.nodes())
    for (const Extent& extent : node->domain())
      if (!extent.isFixed() && std::ranges::count(seen, extent) == 0)
        addCondition(conditions, seen.emplace_back(extent) - 1);
  return conditions;
}

Graph substituteSizes(const Graph& graph, const Extent::Replacements& replacements) {
  Graph result(graph.name, graph.sizes);
  std::erase_if(result.sizes.others,
                [&](const Sizes::Size& size) { return replacements.contains(size.name); });
  const auto replace = [&](Extent& extent) {
    extent = extent.substitute(replacements, result.sizes);
  };
  for (const Extent& condition : graph.conditions)
    if (!requireAtMost(result, 0, condition.substitute(replacements)))
      fail("the layers cannot take these sizes: {} would be negative", toString(condition));
  for (const Value old : graph.nodes()) {
    Node node = *old;
    std::ranges::for_each(node.shape, replace);
    std::ranges::for_each(node.reduction, replace);
    replace(node.extent);
    if (node.body) {
      Graph body = pruned(*node.body);
      body.sizes = graph.sizes;
      node.body = std::make_shared<const Graph>(substituteSizes(body, replacements));
    }
    for (Value& operand : node.operands)
      operand = result.nodes()[operand->id];
    result.origin = old->origin;
    result.add(node, node.operands);
  }
  result.origin = {};
  for (const auto& [role, name, value] : graph.results)
    result.results.push_back({role, name, result.nodes()[value->id]});
  return result;
}

Graph unifySizes(const Graph& graph) {
  for (const Extent& condition : graph.conditions)
    if (std::ranges::count(graph.conditions, condition * -1) != 0 || isAlwaysAtMost(condition, 0))
      if (const Extent::Replacements choice = solved(condition, graph.sizes); !choice.empty())
        return unifySizes(substituteSizes(graph, choice));
  return substituteSizes(graph, {});
}

} // namespace nnc
