#include "passes/simplify.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/interpreter.h"
#include "graph/rewrite.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace nnc {
namespace {

/// A constant with the same values, in another shape.
Value withShape(Value values, const Shape& shape) {
  return values->graph->add(
      {.op = Op::Constant, .dtype = values->dtype, .shape = shape, .values = values->values});
}

Value filledWith(Value like, Number value) {
  return withShape(scalarLike(like, value), like->shape);
}

Value foldConstants(Value node) {
  Elements numbers;
  for (const Value operand : node->operands)
    if (const std::optional<Number> number = operand->splat())
      numbers.push_back(*number);
  const bool allAreNumbers = !numbers.empty() && numbers.size() == node->operands.size();
  if (allAreNumbers && node->kind() == OpKind::Elementwise && node->op != Op::IfTraining)
    return filledWith(node, interpretElement(*node, numbers));
  if (allAreNumbers && (node->op == Op::Reshape || (node->op == Op::View && !overhangs(node, 0))))
    return filledWith(node, numbers[0]);
  if (node->op == Op::Reshape && node->operands[0]->op == Op::Constant)
    return withShape(node->operands[0], node->shape);
  return {};
}

Value dropIdentity(Value node) {
  const auto otherThan = [&](size_t operand, double neutral) {
    const Value other = node->operands[1 - operand];
    return node->operands[operand]->splat() == neutral && other->shape == node->shape ? other
                                                                                      : Value();
  };
  switch (node->op) {
  case Op::Detach:
    return node->operands[0];
  case Op::Checked: // An estimate is worth nothing without the storage that it was given.
    return node->operands[checked::kExact];
  case Op::Add:
  case Op::Mul: {
    const double neutral = node->op == Op::Mul ? 1 : 0;
    return otherThan(1, neutral) ? otherThan(1, neutral) : otherThan(0, neutral);
  }
  case Op::Sub:
    return otherThan(1, 0);
  default:
    return {};
  }
}

/// Whether no element can be so large that its reciprocal is flushed to zero, or so small that it
/// overflows.
bool hasSafeReciprocal(Value x) {
  if (x->op == Op::Constant)
    return std::ranges::all_of(x->values->numbers(), [](Number number) {
      return std::isnormal(static_cast<float>(1 / number));
    });
  if (x->op != Op::Reduce || x->operands[0]->op != Op::Exp)
    return x->op == Op::Sqrt;
  // A softmax's denominator, which lies between 1 and its number of terms.
  const Value shifted = x->operands[0]->operands[0];
  return shifted->op == Op::Sub && shifted->operands[1]->combiner == Op::Max;
}

/// One division for each element of a divisor that is broadcast, not for each of the result.
Value multiplyByReciprocal(Value node) {
  if (node->op != Op::Div || !isFloat(node->dtype) || isHalf(node->dtype) ||
      !isBroadcast(node->operands[1], node) || !hasSafeReciprocal(node->operands[1]))
    return {};
  const Value divisor = node->operands[1];
  return node->operands[0] *
         (divisor->splat() ? filledWith(divisor, 1 / *divisor->splat()) : 1 / divisor);
}

/// The order mattered only to the gradient. A bound that comes second takes one instruction.
Value putBoundLast(Value node) {
  if ((node->op != Op::Max && node->op != Op::Min) || !node->operands[0]->splat())
    return {};
  return elementwise(node->op, {node->operands[1], node->operands[0]});
}

/// A tensor with zeros around it along one axis, as the gradient of a slice is.
struct Placed {
  size_t axis = 0;
  int64_t start = 0;
  Value part;
};

std::optional<Placed> asPlaced(Value node) {
  if (node->op != Op::View || node->fill != 0 || node->operands[0]->rank() != node->rank())
    return std::nullopt;
  const Value part = node->operands[0];
  std::optional<Placed> placed;
  for (size_t axis = 0; axis < node->rank(); ++axis) {
    const Affine shift = node->maps[0][axis] - Affine::variable(axis);
    if (shift == 0 && part->shape[axis] == node->shape[axis])
      continue;
    if (placed || !shift.isConstant())
      return std::nullopt;
    placed = {axis, -shift.constant(), part};
  }
  return placed;
}

/// A sum of placed tensors that just fill it is their concatenation, whose parts are not copied.
Value concatenateTerms(Value node) {
  constexpr size_t kMostTerms = 16;
  std::vector<Placed> terms;
  for (std::vector<Value> pending{node}; !pending.empty();) {
    const Value term = pending.back();
    pending.pop_back();
    if (term->shape != node->shape || terms.size() + pending.size() >= kMostTerms)
      return {};
    if (term->op == Op::Add)
      pending = joined(pending, term->operands);
    else if (const std::optional<Placed> placed = asPlaced(term))
      terms.push_back(*placed);
    else
      return {};
  }
  std::ranges::sort(terms, {}, &Placed::start);
  const size_t axis = terms[0].axis;
  std::vector<Value> parts;
  Extent end = 0;
  for (const Placed& term : terms) {
    if (term.axis != axis || end != term.start)
      return {};
    end = end + parts.emplace_back(term.part)->shape[axis];
  }
  return end == node->shape[axis] ? concat(parts, axis) : Value();
}

bool computeTheSame(Value a, Value b) {
  if (a->op != Op::Constant)
    return static_cast<const Operation&>(*a) == *b;
  return a->dtype == b->dtype && a->shape == b->shape && a->layout == b->layout &&
         *a->values == *b->values;
}

class EqualNodes {
public:
  /// The first node seen that computes the same.
  Value representativeOf(Value node) {
    std::vector<size_t> operands;
    operands.reserve(node->operands.size());
    for (const Value operand : node->operands)
      operands.push_back(operand->id);
    std::vector<Value>& similar = seen_[{node->op, node->name, plannedShape(node), operands}];
    const auto equal =
        std::ranges::find_if(similar, [&](Value other) { return computeTheSame(node, other); });
    return equal != similar.end() ? *equal : similar.emplace_back(node);
  }

private:
  std::map<std::tuple<Op, std::string, Dims, std::vector<size_t>>, std::vector<Value>> seen_;
};

/// Takes a factor that is the same for all terms out of a sum, which may then turn out to be known.
Value factorOut(Value node, EqualNodes& equalNodes) {
  const Value product =
      node->op == Op::Reduce && node->combiner == Op::Add ? node->operands[0] : Value();
  if (!product || product->op != Op::Mul || product->rank() != node->rank() ||
      isBroadcast(product->operands[0], product))
    return {};
  const Value factor = product->operands[1];
  for (size_t axis = 0; axis < factor->rank(); ++axis)
    if (factor->shape[axis] != 1 &&
        (node->maps[0][axis].asVariable() != axis || node->shape[axis] != factor->shape[axis]))
      return {};
  return equalNodes.representativeOf(node->graph->add(*node, {product->operands[0]})) * factor;
}

/// Lets a concatenation that extends an earlier one contain it, so that no part is copied.
class Concatenations {
public:
  Value nest(Value node) {
    std::vector<size_t> key{node->axis};
    for (const Value part : node->operands)
      key.push_back(part->id);
    const auto shorter = seen_.find({key.begin(), key.end() - 1});
    return seen_[key] = shorter == seen_.end()
                            ? node
                            : concat({shorter->second, node->operands.back()}, node->axis);
  }

private:
  std::map<std::vector<size_t>, Value> seen_;
};

} // namespace

Graph simplify(const Graph& graph, const PassContext& /*context*/) {
  EqualNodes equalNodes;
  Concatenations concatenations;
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    Operation plain = *old;
    plain.storage = Storage::Inline;
    plain.layout = {};
    const Value node = rewriter.copy(old, plain);
    for (const auto rule :
         {foldConstants, dropIdentity, multiplyByReciprocal, putBoundLast, concatenateTerms})
      if (const Value simpler = rule(node))
        return equalNodes.representativeOf(simpler);
    if (node->op == Op::Concat)
      return equalNodes.representativeOf(concatenations.nest(node));
    const Value factored = factorOut(node, equalNodes);
    return equalNodes.representativeOf(factored ? factored : node);
  });
}

} // namespace nnc
