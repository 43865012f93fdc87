#include "graph/graph.h"

#include "graph/type_rules.h"

#include <algorithm>
#include <iterator>

namespace nnc {

Shape Operation::domain() const {
  Shape extents = shape;
  extents.insert(extents.end(), reduction.begin(), reduction.end());
  return extents;
}

std::optional<Number> Operation::splat() const {
  if (op == Op::Constant && values->size() == 1)
    return (*values)[0];
  return std::nullopt;
}

double Operation::outsideValue() const {
  return op == Op::View ? fill : neutralOf(combiner, dtype);
}

int64_t Node::startOfPart(size_t operand) const {
  int64_t start = 0;
  for (size_t i = 0; i < operand; ++i)
    start += operands[i]->shape[axis].fixed();
  return start;
}

Graph::Graph(std::string name, Sizes sizes) : name(std::move(name)), sizes(std::move(sizes)) {}

Graph::Graph(Graph&& other) noexcept {
  *this = std::move(other);
}

Graph& Graph::operator=(Graph&& other) noexcept {
  name = std::move(other.name);
  sizes = std::move(other.sizes);
  conditions = std::move(other.conditions);
  results = std::move(other.results);
  origin = std::move(other.origin);
  owned_ = std::move(other.owned_);
  nodes_ = std::move(other.nodes_);
  for (const auto& node : owned_)
    node->graph = this;
  return *this;
}

Value Graph::add(Operation operation, std::vector<Value> operands) {
  auto node = std::make_unique<Node>(
      Node{std::move(operation), std::move(operands), origin, this, nodes_.size()});
  checkTypes(*node);
  if (node->op == Op::Input)
    for (const Extent& extent : node->shape)
      for (const std::string& size : extent.sizes())
        sizes.set(size, sizes[size]);
  nodes_.emplace_back(node.get());
  owned_.push_back(std::move(node));
  return nodes_.back();
}

std::vector<Value> Graph::nodesOf(Op op) const {
  std::vector<Value> found;
  std::ranges::copy_if(nodes_, std::back_inserter(found),
                       [&](Value node) { return node->op == op; });
  return found;
}

std::vector<Result> Graph::resultsOf(Result::Role role) const {
  std::vector<Result> found;
  std::ranges::copy_if(results, std::back_inserter(found),
                       [&](const Result& result) { return result.role == role; });
  return found;
}

std::vector<std::vector<Value>> Graph::users() const {
  std::vector<std::vector<Value>> users(nodes_.size());
  for (const Value node : nodes_)
    for (const Value operand : node->operands)
      users[operand->id].push_back(node);
  return users;
}

} // namespace nnc
