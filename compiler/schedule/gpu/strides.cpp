#include "schedule/gpu/strides.h"

#include "schedule/stage.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

namespace nnc::gpu {
namespace {

/// Follows the reads of a stage to the largest buffer behind each node.
class MainReads {
public:
  explicit MainReads(Value root) {
    for (const Value node : nodesOfStage(root))
      elements_[node->id] = node->operands.empty() ? 0 : sizeBehind(node->operands[mainOf(node)]);
  }

  size_t mainOf(Value node) const {
    const auto size = [&](Value operand) { return sizeBehind(operand); };
    return std::ranges::max_element(node->operands, {}, size) - node->operands.begin();
  }

  /// Reductions on the way are at their first term.
  int64_t offsetRead(Value node, size_t operand, Point point) const {
    IndexSpace space;
    point.resize(node->domain().size());
    // A table of indices is taken to keep their order.
    if (node->op != Op::Gather || operand != 0)
      point = operandPoint(space, node, operand, point);
    const Value read = node->operands[operand];
    if (isBuffer(read))
      return offsetOf(space, read->layout, stridesOf(read->layout, plannedShape(read)), point)
          .constant();
    return read->operands.empty() ? 0 : offsetRead(read, mainOf(read), point);
  }

private:
  int64_t sizeBehind(Value node) const {
    return isBuffer(node) ? elementCount(plannedShape(node)) : elements_.at(node->id);
  }

  std::map<size_t, int64_t> elements_;
};

} // namespace

Dims stridesThrough(Value node, size_t operand) {
  const MainReads reads(node);
  const Dims domain = plannedDomain(node);
  Dims strides(domain.size());
  for (size_t variable = 0; variable < domain.size(); ++variable) {
    Point next(domain.size());
    next[variable] = domain[variable] > 1 ? 1 : 0;
    strides[variable] =
        std::abs(reads.offsetRead(node, operand, next) - reads.offsetRead(node, operand, {}));
  }
  return strides;
}

Dims mainStrides(Value node) {
  return stridesThrough(node, MainReads(node).mainOf(node));
}

Axes outermostFirst(Axes variables, const Dims& strides, const Shape& domain) {
  std::ranges::sort(variables, {}, [&](size_t v) {
    return std::tuple(domain[v] != kBatch, strides[v] != 0, -strides[v], v);
  });
  return variables;
}

Axes termVariablesOf(Value node) {
  Axes variables(node->reduction.size());
  std::iota(variables.begin(), variables.end(), node->rank());
  return variables;
}

} // namespace nnc::gpu
