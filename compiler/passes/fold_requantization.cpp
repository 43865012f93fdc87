#include "passes/fold_requantization.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/quantize.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/whole_numbers.h"

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

/// `round_within(x * factor)`. The factor is positive.
struct Rounding {
  Number factor = 1;
  Interval bounds;
  DType dtype = DType::F32;
};

/// The second operand of an elementwise node, if it is one number and stretches nothing.
std::optional<Number> numberIn(Value node) {
  if (node->kind() != OpKind::Elementwise || node->operands.size() != 2 ||
      isBroadcast(node->operands[0], node))
    return std::nullopt;
  return node->operands[1]->splat();
}

bool isRedundantBound(Value node, const Rounding& rounding) {
  const std::optional<Number> bound = numberIn(node);
  return bound &&
         ((node->op == Op::Max && *bound * rounding.factor <= rounding.bounds.low) ||
          (node->op == Op::Min && std::rint(*bound * rounding.factor) >= rounding.bounds.high));
}

bool changesNothing(Value x, const Rounding& rounding) {
  const std::optional<Interval> range = wholeRangeOf(x);
  return range && rounding.bounds.contains(*range) &&
         std::abs(rounding.factor - 1) * magnitudeOf(*range) < 0.25;
}

/// Takes nodes of the old graph, and gives nodes of the new one.
class Folder {
public:
  explicit Folder(const Graph& graph) : consumers_(graph), isInvariant_(findInvariants(graph)) {}

  Value rounded(Rewriter& rewriter, Value x, Rounding rounding) const {
    // Each step goes further back, so nothing is computed twice that is not trivial.
    for (bool isOwn = true;; x = x->operands[0]) {
      isOwn = isOwn && consumers_.hasOne(x);
      const Number factor = x->op == Op::Mul ? numberIn(x).value_or(0) * rounding.factor : 0;
      if (factor > 0 && std::isnormal(static_cast<float>(factor)))
        rounding.factor = factor;
      else if (!isOwn || !isRedundantBound(x, rounding))
        return roundedLast(rewriter, x, rounding, isOwn);
    }
  }

private:
  Value roundedLast(Rewriter& rewriter, Value x, const Rounding& rounding, bool isOwn) const {
    if (const Value copy = rewriter[x]; changesNothing(copy, rounding))
      return copy->op == Op::RoundWithin && copy->dtype != rounding.dtype && isOwn
                 ? roundWithin(copy->operands[0], roundingBoundsOf(copy), rounding.dtype)
                 : cast(copy, rounding.dtype);
    if ((x->op == Op::Concat || x->op == Op::Reshape) && isOwn) {
      std::vector<Value> parts = x->operands;
      for (Value& part : parts)
        part = rounded(rewriter, part, rounding);
      return withTypeOfOperands(x, parts);
    }
    Value product = rewriter[x];
    if (rounding.factor != 1)
      product = isOwn && scalesForFree(x) ? scaled(rewriter, x, rounding.factor)
                                          : product * rounding.factor;
    return roundWithin(product, rounding.bounds, rounding.dtype);
  }

  bool endsInScale(Value x) const {
    return isInvariant_[x->id] || (x->op == Op::Mul && isInvariant_[x->operands[1]->id]);
  }

  bool scalesForFree(Value x) const {
    if (endsInScale(x))
      return true;
    const bool passesFactorOn = x->op == Op::Add || x->op == Op::Max || x->op == Op::Min ||
                                x->op == Op::Reshape || (x->op == Op::View && x->fill == 0) ||
                                (x->op == Op::Reduce && x->combiner == Op::Max);
    return passesFactorOn && consumers_.hasOne(x) &&
           std::ranges::all_of(x->operands, [&](Value operand) { return scalesForFree(operand); });
  }

  Value scaled(Rewriter& rewriter, Value x, Number factor) const {
    if (isInvariant_[x->id])
      return x->splat() && x->rank() == 0 ? scalarLike(rewriter[x], *x->splat() * factor)
                                          : rewriter[x] * factor;
    std::vector<Value> operands = rewriter.operandsOf(x);
    for (size_t i = endsInScale(x) ? 1 : 0; i < operands.size(); ++i)
      operands[i] = scaled(rewriter, x->operands[i], factor);
    return rewriter.graph().add(*x, operands);
  }

  Consumers consumers_;
  std::vector<bool> isInvariant_;
};

} // namespace

Graph foldRequantization(const Graph& graph, const PassContext& /*context*/) {
  const Folder folder(graph);
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    return old->op == Op::RoundWithin
               ? folder.rounded(rewriter, old->operands[0], {1, roundingBoundsOf(old), old->dtype})
               : Value();
  });
}

} // namespace nnc
