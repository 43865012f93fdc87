#include "passes/isolate.h"

#include "graph/build.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/matrix.h"
#include "schedule/stage.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace nnc {
namespace {

/// Whether the user is fast only if it has a say in how the operand is laid out.
bool needsOwnLayout(Value user, size_t operand) {
  if (user->op != Op::Contract)
    return false;
  return overhangs(user, operand) ||
         (operand == 0 && (loadsTwoVectors(user) || !needsLoop(user) || termsAtOnce(user) > 1));
}

/// So that reports do not show the copy as one more run of the layer that asked for it.
Value namedCopyOf(Value x) {
  Origin& origin = x->graph->origin;
  const Origin user = std::exchange(origin, {.kind = "copy", .line = origin.line});
  const Value copy = copyOf(x);
  origin = user;
  return copy;
}

class Isolator {
public:
  Isolator(const Graph& graph, const PassContext& context) : context_(context), consumers_(graph) {}

  Value replace(Rewriter& rewriter, Value old) {
    std::vector<Value> operands = rewriter.operandsOf(old);
    for (size_t i = 0; i < operands.size(); ++i) {
      const Value operand = old->operands[i];
      if ((old->op == Op::Concat && !claimAsPart(operand)) ||
          (old->op == Op::Scan && !suitsScan(operand))) {
        operands[i] = namedCopyOf(operands[i]);
      } else if (context_.target.productsChooseLayouts && hasFixedLayout(operand) &&
                 needsOwnLayout(old, i)) {
        Value& copy = copies_[operand->id];
        if (!copy)
          copy = namedCopyOf(operands[i]);
        operands[i] = copy;
      }
    }
    return rewriter.graph().add(*old, operands);
  }

private:
  bool hasFixedLayout(Value node) const {
    return node->kind() == OpKind::Source || consumers_.isPinned(node);
  }

  /// A Scan steps through memory whose strides are known when compiling.
  bool suitsScan(Value node) const {
    return node->op == Op::Param || (node->kind() != OpKind::Source && !consumers_.isResult(node));
  }

  /// Whether the node can be computed in its place in one concatenation.
  bool claimAsPart(Value node) {
    const bool isOverhung = std::ranges::any_of(consumers_.usersOf(node), [&](Value user) {
      return user->op == Op::Contract && user->operands[0] == node && overhangs(user, 0);
    });
    return !hasFixedLayout(node) && !isOverhung && node->storage != Storage::Scratch &&
           !node->layout.panel && node->layout.halo.empty() && parts_.insert(node->id).second;
  }

  const PassContext& context_;
  Consumers consumers_;
  std::map<size_t, Value> copies_;
  std::set<size_t> parts_;
};

/// A result is written to the caller's memory, so it must be computed, and for that result alone.
Graph withResultsOfTheirOwn(const Graph& graph) {
  Graph copy = pruned(graph);
  std::set<size_t> taken;
  for (Result& result : copy.results) {
    const Value node = result.value;
    copy.origin = node->origin;
    // These find their elements by strides that are planned when compiling.
    const bool needsFixedStrides = node->op == Op::Concat || node->op == Op::Scatter;
    if (node->kind() == OpKind::Source || node->op == Op::Scan || node->layout != Layout{} ||
        (needsFixedStrides && !isFixed({node->shape.begin() + 1, node->shape.end()})) ||
        !taken.insert(node->id).second)
      result.value = copyOf(node);
  }
  return copy;
}

} // namespace

Graph isolate(const Graph& graph, const PassContext& context) {
  const Graph separate = withResultsOfTheirOwn(graph);
  Isolator isolator(separate, context);
  return rewrite(separate,
                 [&](Rewriter& rewriter, Value old) { return isolator.replace(rewriter, old); });
}

} // namespace nnc
