#include "graph/factor_axes.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/rewrite.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace nnc {
namespace {

/// For each axis, the extents that it is the product of, outermost first.
using Factors = std::vector<Shape>;

Factors unfactored(const Shape& shape) {
  Factors factors;
  for (const Extent& extent : shape)
    factors.push_back({extent});
  return factors;
}

Shape flattened(const Factors& factors, size_t axes = SIZE_MAX) {
  Shape shape;
  for (size_t axis = 0; axis < std::min(axes, factors.size()); ++axis)
    shape = joined(shape, factors[axis]);
  return shape;
}

/// The axes of a value that stands for a node: its factors in turn, with one moved to the front.
struct Arrangement {
  Factors factors;
  size_t front = 0;

  static Arrangement withBatchFirst(Factors factors) {
    const Shape all = flattened(factors);
    const size_t batch = std::ranges::find(all, kBatch) - all.begin();
    return {std::move(factors), batch < all.size() ? batch : 0};
  }

  Axes order() const {
    Axes axes = allAxes(flattened(factors).size());
    if (front != 0)
      std::rotate(axes.begin(), axes.begin() + static_cast<ptrdiff_t>(front),
                  axes.begin() + static_cast<ptrdiff_t>(front) + 1);
    return axes;
  }
  Shape shape() const { return pick(flattened(factors), order()); }
  /// Where a factor, counted over all axes, ends up.
  size_t placeOf(size_t factor) const { return factor == front ? 0 : factor + (factor < front); }

  /// The extent that was moved, and the number of elements that it passed; both 1 if no element
  /// changed its place.
  std::pair<Extent, Extent> move() const {
    const Shape all = flattened(factors);
    const Extent passed = productOf({all.begin(), all.begin() + static_cast<ptrdiff_t>(front)});
    return passed == 1 || all[front] == 1 ? std::pair<Extent, Extent>(1, 1)
                                          : std::pair(all[front], passed);
  }
};

/// `x` with the same elements, in row-major order of the factors, but arranged in another way.
Value rearranged(Value x, const Arrangement& from, const Arrangement& to) {
  if (from.move() == to.move())
    return reshape(x, to.shape());
  if (from.move().first != 1) {
    Axes back = allAxes(x->rank());
    std::ranges::transform(back, back.begin(), [&](size_t i) { return from.placeOf(i); });
    x = permute(x, back);
  }
  return to.move().first == 1 ? reshape(x, to.shape())
                              : permute(reshape(x, flattened(to.factors)), to.order());
}

/// Merges factors wherever that takes no division by a size, except that the batch stays apart.
Shape withFewestFactors(const Shape& factors) {
  Shape merged;
  for (const Extent& factor : factors) {
    if (!merged.empty() && factor.isFixed() && merged.back() != kBatch)
      merged.back() = merged.back() * factor;
    else
      merged.push_back(factor);
  }
  return merged.empty() ? Shape{1} : merged;
}

/// Deals the factors of a reshape's operand out to the axes of its result.
Factors dealtOut(const Shape& operand, const Shape& shape) {
  std::deque<Extent> left(operand.begin(), operand.end());
  std::erase(left, 1);
  Factors factors;
  for (Extent missing : shape) {
    Shape taken;
    while (missing != 1) {
      Extent next = left.front();
      left.pop_front();
      if (const std::optional<Extent> rest = exactQuotient(missing, next)) {
        taken.push_back(next);
        missing = *rest;
      } else if (const std::optional<Extent> excess = exactQuotient(next, missing)) {
        taken.push_back(std::exchange(missing, 1));
        left.push_front(*excess);
      } else {
        left.front() = next * left.front();
      }
    }
    factors.push_back(withFewestFactors(taken));
  }
  return factors;
}

class AxisFactorer {
public:
  explicit AxisFactorer(const Graph& graph) : forms_(graph.nodes().size()) {}

  Value replace(Rewriter& rewriter, Value old) {
    const Arrangement plain{unfactored(old->shape)};
    Form& form = forms_[old->id];
    if (old->kind() == OpKind::Source || old->op == Op::Scan) {
      form.arrangement = Arrangement::withBatchFirst(plain.factors);
      const Value source = rewriter.copy(old);
      form.value = rearranged(source, plain, form.arrangement);
      return source;
    }
    if (old->op == Op::Reshape)
      form = reshaped(rewriter, old);
    else
      form = old->maps.empty() ? byAxes(rewriter.graph(), old) : throughMaps(rewriter.graph(), old);
    return rearranged(form.value, form.arrangement, plain);
  }

private:
  struct Form {
    Value value;
    Arrangement arrangement;
  };

  const Factors& factorsOf(Value old) const { return forms_[old->id].arrangement.factors; }
  Value arranged(Value old, const Arrangement& wanted) const {
    return rearranged(forms_[old->id].value, forms_[old->id].arrangement, wanted);
  }

  static Value add(Graph& graph, Operation operation, Shape shape, std::vector<Value> operands) {
    if (shape != operation.shape)
      operation.layout = {};
    operation.shape = std::move(shape);
    return graph.add(std::move(operation), std::move(operands));
  }

  Form reshaped(Rewriter& rewriter, Value old) const {
    const Value operand = old->operands[0];
    const Arrangement result =
        Arrangement::withBatchFirst(dealtOut(flattened(factorsOf(operand)), old->shape));
    const bool isAsItWas = result.shape() == old->shape && result.front == 0 &&
                           forms_[operand->id].value == rewriter[operand];
    return {isAsItWas ? rewriter.copy(old) : arranged(operand, result), result};
  }

  /// For an op whose operands have the axes of its result, or 1 where they broadcast.
  Form byAxes(Graph& graph, Value old) const {
    const bool hasAxis = old->kind() == OpKind::Movement;
    Factors factors = unfactored(old->shape);
    for (size_t i = 0; i < old->operands.size(); ++i) {
      const Value operand = old->operands[i];
      for (size_t axis = 0; axis < operand->rank(); ++axis) {
        const bool isGatherIndex = old->op == Op::Gather && i == 1;
        const bool isIndexed = hasAxis && axis == old->axis && !isGatherIndex;
        if (!isIndexed && operand->shape[axis] == old->shape[axis] &&
            factorsOf(operand)[axis].size() > factors[axis].size())
          factors[axis] = factorsOf(operand)[axis];
      }
    }
    const Arrangement result = Arrangement::withBatchFirst(factors);

    std::vector<Value> operands;
    for (size_t i = 0; i < old->operands.size(); ++i) {
      const Value operand = old->operands[i];
      Arrangement wanted = operand->rank() == 0 ? Arrangement() : result;
      for (size_t axis = 0; axis < operand->rank(); ++axis) {
        const bool isTable = old->op == Op::Gather && i == 0 && axis == old->axis;
        if (isTable || operand->shape[axis] != old->shape[axis])
          wanted.factors[axis] = joined({operand->shape[axis]}, Shape(factors[axis].size() - 1, 1));
      }
      operands.push_back(arranged(operand, wanted));
    }
    Operation operation = *old;
    if (hasAxis)
      operation.axis = result.placeOf(flattened(factors, old->axis).size());
    return {add(graph, operation, result.shape(), operands), result};
  }

  /// A variable takes the factors of an axis if it runs over the whole of every axis that it reads.
  Factors factorsOfDomain(Value old) const {
    const Shape domain = old->domain();
    Factors factors = unfactored(domain);
    std::vector<bool> mustStayWhole(domain.size());
    for (size_t i = 0; i < old->operands.size(); ++i) {
      const Value operand = old->operands[i];
      for (size_t axis = 0; axis < operand->rank(); ++axis) {
        const Affine& index = old->maps[i][axis];
        for (const auto [variable, coefficient] : index.terms()) {
          if (!index.asVariable() || domain[variable] != operand->shape[axis])
            mustStayWhole[variable] = true;
          else if (factorsOf(operand)[axis].size() > factors[variable].size())
            factors[variable] = factorsOf(operand)[axis];
        }
      }
    }
    for (size_t variable = 0; variable < domain.size(); ++variable)
      if (mustStayWhole[variable])
        factors[variable] = {domain[variable]};
    return factors;
  }

  Form throughMaps(Graph& graph, Value old) const {
    const Factors domain = factorsOfDomain(old);
    const auto firstReduced = domain.begin() + static_cast<ptrdiff_t>(old->rank());
    const Arrangement result = Arrangement::withBatchFirst({domain.begin(), firstReduced});
    // For each old variable, one for each of its factors.
    std::vector<IndexMap> parts;
    IndexMap renumbered;
    size_t next = 0;
    for (const Shape& factors : domain) {
      IndexMap& own = parts.emplace_back();
      while (own.size() < factors.size())
        own.push_back(Affine::variable(result.placeOf(next++)));
      renumbered.push_back(own.front());
    }

    Operation operation = *old;
    operation.reduction = flattened({firstReduced, domain.end()});
    std::vector<Value> operands;
    for (size_t i = 0; i < old->operands.size(); ++i) {
      Factors factors = unfactored(old->operands[i]->shape);
      IndexMap map;
      for (size_t axis = 0; axis < factors.size(); ++axis) {
        const std::optional<size_t> variable = old->maps[i][axis].asVariable();
        const bool isSplit = variable && parts[*variable].size() > 1;
        factors[axis] = isSplit ? domain[*variable] : factors[axis];
        map = joined(map, isSplit ? parts[*variable]
                                  : IndexMap{old->maps[i][axis].substitute(renumbered)});
      }
      const Arrangement wanted = Arrangement::withBatchFirst(factors);
      operation.maps[i] = pick(map, wanted.order());
      operands.push_back(arranged(old->operands[i], wanted));
    }
    return {add(graph, operation, result.shape(), operands), result};
  }

  /// By the id of an old node.
  std::vector<Form> forms_;
};

} // namespace

Graph factorAxes(const Graph& graph) {
  AxisFactorer factorer(graph);
  return rewrite(graph,
                 [&](Rewriter& rewriter, Value old) { return factorer.replace(rewriter, old); });
}

} // namespace nnc
