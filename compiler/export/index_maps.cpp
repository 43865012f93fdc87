// The primitives that read through index maps. The elements that a map picks are first made a
// tensor of their own, with an axis for each variable.

#include "export/primitives.h"
#include "export/tensors.h"
#include "frontend/layers/axes.h"
#include "graph/access.h"
#include "support/error.h"

#include <algorithm>
#include <cstdlib>

namespace nnc::exporting {
namespace {

/// The positions `start + sum of steps[i] * variables[i]` along one axis, in row-major order.
struct Walk {
  Extent start;
  Axes variables;
  Shape steps;
};

/// Leaves out the variables of extent 1.
Walk walkOf(const Affine& index, const Shape& domain) {
  std::vector<Affine::Term> terms = index.terms();
  std::erase_if(terms, [&](const Affine::Term& term) { return domain[term.variable] == 1; });
  std::ranges::sort(terms, {}, [](const auto& term) { return -std::abs(term.coefficient); });
  Walk walk{index.constant()};
  for (const auto [variable, coefficient] : terms) {
    walk.variables.push_back(variable);
    walk.steps.emplace_back(coefficient);
  }
  return walk;
}

/// How far the walk goes outside axis `axis` of `x`.
Padding overhangOf(const Walk& walk, const Shape& domain, Tensor x, size_t axis) {
  Extent first = walk.start;
  Extent last = walk.start;
  for (size_t i = 0; i < walk.steps.size(); ++i) {
    Extent& end = walk.steps[i].fixed() < 0 ? first : last;
    end = end + walk.steps[i] * (domain[walk.variables[i]] - 1);
  }
  const auto positivePart = [&](const Extent& amount) {
    return x->network->isAtMost(amount, 0) ? 0 : maxOf(amount, 0);
  };
  return {positivePart(0 - first), positivePart(last + 1 - x->shape[axis])};
}

/// The walks of all axes, as one through the flattened tensor.
Walk flattened(const std::vector<Walk>& walks, const Shape& shape) {
  const Shape strides = rowMajorStrides(shape);
  Walk flat;
  std::map<size_t, Extent> steps;
  for (size_t axis = 0; axis < walks.size(); ++axis) {
    flat.start = flat.start + walks[axis].start * strides[axis];
    for (size_t i = 0; const size_t variable : walks[axis].variables) {
      Extent& step = steps[variable];
      step = step + walks[axis].steps[i++] * strides[axis];
    }
  }
  for (const auto& [variable, step] : steps) {
    flat.variables.push_back(variable);
    flat.steps.push_back(step);
  }
  return flat;
}

/// Replaces an axis by the elements along the walk: a slice if they are evenly spaced.
Tensor followed(Tensor x, size_t axis, const Walk& walk, const Shape& domain) {
  const Shape counts = pick(domain, walk.variables);
  const Extent step = walk.steps.empty() ? 1 : walk.steps.back();
  Shape evenSteps = rowMajorStrides(counts);
  for (Extent& each : evenSteps)
    each = each * step;
  if (step.isFixed() && step != 0 && walk.steps == evenSteps)
    return slice(x, axis, walk.start, productOf(counts), step.fixed());

  Network& network = *x->network;
  Tensor indices = network.scalar(walk.start);
  for (size_t i = 0; i < counts.size(); ++i) {
    const Tensor along =
        reshape(range(network, counts[i]), shapeAlong(counts.size(), i, counts[i]));
    indices = pointwise("Add", {indices, pointwise("Mul", {along, network.scalar(walk.steps[i])})});
  }
  return take(x, axis, reshape(indices, {productOf(counts)}));
}

/// What an index map picks from an operand.
class Reading {
public:
  Reading(const Node& node, size_t operand, Tensor x) : domain_(node.domain()) {
    std::vector<Walk> walks;
    std::vector<Padding> padding;
    for (const Affine& index : node.maps[operand]) {
      Walk& walk = walks.emplace_back(walkOf(index, domain_));
      padding.push_back(overhangOf(walk, domain_, x, padding.size()));
      walk.start = walk.start + padding.back().before;
      variables_ = joined(variables_, walk.variables);
    }
    x = pad(x, padding, convertedTo(node.dtype, node.outsideValue()));
    // A variable that moves along several axes reads a diagonal.
    if (const Walk flat = flattened(walks, x->shape); flat.variables.size() < variables_.size()) {
      x = reshape(x, {productOf(x->shape)});
      walks = {flat};
      variables_ = flat.variables;
    }
    for (size_t axis = 0; axis < walks.size(); ++axis)
      x = followed(x, axis, walks[axis], domain_);
    tensor_ = reshape(x, pick(domain_, variables_));
  }

  /// One for each axis of `tensor`. None has the extent 1.
  const Axes& variables() const { return variables_; }
  Tensor tensor() const { return tensor_; }
  bool has(size_t variable) const { return std::ranges::count(variables_, variable) != 0; }

  /// With an axis for each variable of `order`, of extent 1 for one that the map does not use.
  Tensor arranged(const Axes& order) const {
    Axes axes;
    Shape shape;
    for (const size_t variable : order) {
      shape.push_back(has(variable) ? domain_[variable] : 1);
      if (has(variable))
        axes.push_back(std::ranges::find(variables_, variable) - variables_.begin());
    }
    return reshape(transpose(tensor_, axes), shape);
  }

  /// Repeats the elements along a variable that the map does not use.
  void include(size_t variable) {
    if (has(variable) || domain_[variable] == 1)
      return;
    variables_.insert(variables_.begin(), variable);
    tensor_ = expand(tensor_, pick(domain_, variables_));
  }

  /// Goes on with a tensor that is computed from this one, and has these variables.
  void replace(Tensor tensor, Axes variables) {
    variables_ = std::move(variables);
    tensor_ = reshape(tensor, pick(domain_, variables_));
  }

  /// As the node's result. No variable of its reduction may be left.
  Tensor resultOf(const Node& node) const {
    return expand(cast(arranged(allAxes(node.rank())), node.dtype), node.shape);
  }

private:
  Shape domain_;
  Axes variables_;
  Tensor tensor_ = nullptr;
};

/// The variables of the node's reduction that have several values.
Axes termsOf(const Node& node) {
  const Shape domain = node.domain();
  Axes terms = axesBetween(node.rank(), domain.size());
  std::erase_if(terms, [&](size_t variable) { return domain[variable] == 1; });
  return terms;
}

Tensor matMul(const Node& node, const Reading& a, const Reading& b, size_t term) {
  const size_t row = node.rank() - 2;
  const size_t column = node.rank() - 1;
  Axes stack = allAxes(row);
  const Tensor left = a.arranged(joined(stack, {row, term}));
  stack.erase(stack.begin(), std::ranges::find_first_of(stack, b.variables()));
  const Tensor right = b.arranged(joined(stack, {term, column}));
  Shape shape = node.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (!a.has(axis) && !b.has(axis))
      shape[axis] = 1;
  return expand(cast(exporting::node("MatMul", {left, right}, shape), node.dtype), node.shape);
}

Tensor einsum(const Node& node, Reading a, const Reading& b) {
  constexpr size_t kLetters = 26;
  if (node.domain().size() > kLetters)
    fail("Einsum takes at most {} indices, and a product has {}", kLetters, node.domain().size());
  const auto letters = [](const Axes& variables) {
    std::string text;
    for (const size_t variable : variables)
      text += static_cast<char>('a' + variable);
    return text;
  };
  Axes kept = allAxes(node.rank());
  std::erase_if(kept, [&](size_t variable) { return !a.has(variable) && !b.has(variable); });
  const std::string equation =
      fmt::format("{},{}->{}", letters(a.variables()), letters(b.variables()), letters(kept));
  a.replace(exporting::node("Einsum", {a.tensor(), b.tensor()}, pick(node.shape, kept),
                            {{"equation", equation}}),
            kept);
  return a.resultOf(node);
}

} // namespace

Tensor translateView(const Node& node, Tensor x) {
  return Reading(node, 0, x).resultOf(node);
}

Tensor translateReduce(const Node& node, Tensor x) {
  Reading reading(node, 0, cast(x, workingType(node.dtype, node.combiner)));
  for (const size_t term : termsOf(node))
    reading.include(term);
  Axes reduced;
  Axes kept;
  for (size_t axis = 0; axis < reading.variables().size(); ++axis)
    (reading.variables()[axis] < node.rank() ? kept : reduced).push_back(axis);
  reading.replace(reduceAxes(reductionBy(node.combiner), reading.tensor(), reduced),
                  pick(reading.variables(), kept));
  return reading.resultOf(node);
}

Tensor translateContract(const Node& node, Tensor a, Tensor b) {
  Reading left(node, 0, cast(a, workingType(node.dtype)));
  Reading right(node, 1, cast(b, workingType(node.dtype)));
  const Axes terms = termsOf(node);
  for (const size_t term : terms) {
    left.include(term);
    right.include(term);
  }
  const size_t rank = node.rank();
  if (terms.empty()) {
    const Tensor product =
        pointwise("Mul", {left.arranged(allAxes(rank)), right.arranged(allAxes(rank))});
    return expand(cast(product, node.dtype), node.shape);
  }
  if (terms.size() == 1 && rank >= 2 && !left.has(rank - 1) && !right.has(rank - 2))
    return matMul(node, left, right, terms[0]);
  return einsum(node, left, right);
}

} // namespace nnc::exporting
