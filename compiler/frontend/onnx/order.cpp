#include "frontend/onnx/order.h"

#include <algorithm>
#include <ranges>

namespace nnc::onnx {
namespace {

void addNamesFromOutside(const Body& body, std::vector<std::string>& names) {
  std::set<std::string> read;
  for (const Port& output : body.outputs)
    read.insert(output.name);
  for (const ModelNode& node : body.nodes)
    std::ranges::move(namesReadBy(node), std::inserter(read, read.end()));
  for (const ModelNode& node : body.nodes)
    for (const std::string& output : node.outputs)
      read.erase(output);
  for (const Port& input : body.inputs)
    read.erase(input.name);
  std::ranges::copy_if(read, std::back_inserter(names),
                       [&](const std::string& name) { return !body.initializers.contains(name); });
}

/// A depth-first search without recursion, since a chain of nodes may be long.
class Search {
public:
  explicit Search(const Body& body) : nodes_(body.nodes), isSeen_(nodes_.size()) {
    for (size_t node = 0; node < nodes_.size(); ++node)
      for (const std::string& output : nodes_[node].outputs)
        if (!output.empty() && producers_.count(output) < 2)
          producers_.emplace(output, node);
  }

  /// A name has two if the model defines it twice, which is then found and refused.
  std::vector<size_t> producersOf(const std::vector<std::string>& names) const {
    std::vector<size_t> found;
    for (const std::string& name : names)
      for (auto [at, end] = producers_.equal_range(name); at != end; ++at)
        found.push_back(at->second);
    return found;
  }

  /// The roots and all that they need, each after its own needs unless there is a cycle.
  std::vector<size_t> from(const std::vector<size_t>& roots) {
    isSeen_.assign(nodes_.size(), false);
    std::vector<size_t> order;
    std::vector<Step> pending;
    push(roots, pending);
    while (!pending.empty()) {
      const auto [node, isFinished] = pending.back();
      pending.pop_back();
      if (isFinished) {
        order.push_back(node);
      } else if (!isSeen_[node]) {
        isSeen_[node] = true;
        pending.push_back({node, true});
        push(producersOf(namesReadBy(nodes_[node])), pending);
      }
    }
    return order;
  }

private:
  struct Step {
    size_t node;
    bool isFinished = false;
  };

  void push(const std::vector<size_t>& nodes, std::vector<Step>& pending) const {
    for (const size_t node : std::views::reverse(nodes))
      if (!isSeen_[node])
        pending.push_back({node});
  }

  const std::vector<ModelNode>& nodes_;
  std::vector<bool> isSeen_;
  std::multimap<std::string_view, size_t> producers_;
};

} // namespace

std::vector<std::string> namesReadBy(const ModelNode& node) {
  std::vector<std::string> names = node.inputs;
  std::erase(names, "");
  for (const auto& [name, attribute] : node.attributes)
    if (attribute.body)
      addNamesFromOutside(*attribute.body, names);
  return names;
}

Needs needsOf(const Body& body, const std::vector<std::string>& wanted) {
  Search search(body);
  std::vector<size_t> needed = search.from(search.producersOf(wanted));
  std::ranges::sort(needed);
  Needs needs{.names = {wanted.begin(), wanted.end()}};
  for (const size_t node : search.from(needed)) {
    needs.nodes.push_back(&body.nodes[node]);
    std::ranges::move(namesReadBy(body.nodes[node]), std::inserter(needs.names, needs.names.end()));
  }
  return needs;
}

} // namespace nnc::onnx
