#include "graph/growth_guard.h"

#include "support/error.h"

namespace nnc {

void checkGraphSize(size_t size) {
  if (size > kMaxGraphSize)
    fail("the model is past the limit of {} operations and named layers", kMaxGraphSize);
}

GrowthGuard::GrowthGuard(const Graph& graph)
    : graph_(graph), nodesSeen_(graph.nodes().size()), resultsBefore_(graph.results.size()) {}

void GrowthGuard::check() {
  for (; nodesSeen_ < graph_.nodes().size(); ++nodesSeen_) {
    const Value node = graph_.nodes()[nodesSeen_];
    size_ += node->op == Op::Concat ? node->operands.size() : 1;
    constantElements_ += node->values && bytesOf(node->dtype) > 1 ? node->values->size() : 0;
  }
  checkGraphSize(size_ + graph_.results.size() - resultsBefore_);
  if (constantElements_ > kMaxConstantElements)
    fail("the model's constants are past the limit of {} elements", kMaxConstantElements);
}

} // namespace nnc
