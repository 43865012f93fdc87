#include "graph/post_order.h"

#include <unordered_set>

namespace nnc {

// Iterative, because a deep net would overflow the stack.
std::vector<Value> postOrder(const std::vector<Value>& roots,
                             const std::function<bool(Value)>& enters) {
  std::vector<Value> order;
  std::unordered_set<size_t> seen;
  std::vector<std::pair<Value, size_t>> path;
  const auto enter = [&](Value node) {
    if (seen.insert(node->id).second)
      path.emplace_back(node, 0);
  };
  for (const Value root : roots) {
    enter(root);
    while (!path.empty()) {
      const Value node = path.back().first;
      if (const size_t next = path.back().second++; next == node->operands.size()) {
        order.push_back(node);
        path.pop_back();
      } else if (enters(node->operands[next])) {
        enter(node->operands[next]);
      }
    }
  }
  return order;
}

} // namespace nnc
