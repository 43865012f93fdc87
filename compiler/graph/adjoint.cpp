#include "graph/adjoint.h"

#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

namespace nnc {
namespace {

using Term = Affine::Term;

/// Each becomes a kernel of its own.
constexpr int64_t kMostPhases = 1024;

struct Read {
  Value tensor;
  IndexMap map;
};

Read whole(Value tensor) {
  return {tensor, variables(tensor->rank())};
}

/// A view that is zero outside `x`, or `x` itself if that is all it would show.
Value viewIfNeeded(Value x, const Shape& shape, const IndexMap& map) {
  bool isIdentity = shape == x->shape;
  for (size_t axis = 0; isIdentity && axis < map.size(); ++axis)
    isIdentity = map[axis].asVariable() == axis || (shape[axis] == 1 && map[axis] == Affine(0));
  return isIdentity ? x : view(x, shape, map);
}

Affine divideExactly(const Affine& dividend, int64_t divisor) {
  Affine quotient = dividend.constant() / divisor;
  for (const Term& term : dividend.terms())
    quotient = quotient + Affine::variable(term.variable) * (term.coefficient / divisor);
  return quotient;
}

/// `target[map(v)] += product of the factors at v`, for every `v` of a domain, turned inside out
/// into sums that each give one element of the target. Each axis is solved in one of two ways.
///
/// Digits, such as `3*o + k` with k < 2, never meet. They become axes of the sum, which are padded
/// to their place values and merged:
///
///     [o, k]  ->  [o, 3]  ->  [3*o]
///
/// A window, such as `2*o + k` with k < 3, overlaps. It is solved for `o` and summed over `k`. Only
/// some taps reach each phase of the stride, so each phase has its own sum, and they interleave:
///
///     target[2*q]     = seed[q] * w[0] + seed[q - 1] * w[2]
///     target[2*q + 1] = seed[q] * w[1]
class Scatter {
public:
  /// The first `bounded` variables are axes of a factor, so beyond their extents they add nothing.
  Scatter(Shape target, const IndexMap& map, Shape domain, size_t bounded,
          std::vector<Read> factors)
      : target_(std::move(target)), domain_(std::move(domain)), bounded_(bounded),
        factors_(std::move(factors)), solved_(domain_.size()) {
    for (size_t variable = 0; variable < domain_.size(); ++variable) {
      const auto uses = [&](const Affine& index) { return index.coefficient(variable) != 0; };
      if (domain_[variable] != 1 && std::ranges::count_if(map, uses) > 1)
        fail("cannot differentiate a read that uses one variable in two axes");
    }
    for (size_t axis = 0; axis < map.size(); ++axis)
      solveAxis(map[axis], target_[axis]);
    int64_t phases = 1;
    for (const Window& window : windows_)
      if (phases *= std::min(window.phases(), kMostPhases + 1); phases > kMostPhases)
        fail("the strides of overlapping windows multiply to more than the limit of {}",
             kMostPhases);
  }

  Value build() const {
    const Value sums = interleavePhases({});
    const Value padded = viewIfNeeded(sums, paddedShape_, variables(sums->rank()));
    return viewIfNeeded(reshape(padded, mergedShape_), target_, crop_);
  }

private:
  /// The index `stride * position + taps`.
  struct Window {
    size_t position;
    int64_t stride;
    Affine taps;
    /// The axis of the sum that counts whole strides.
    size_t sumAxis;
    /// The axis of `spreadShape_` along which phases interleave, if there are several.
    size_t phaseAxis;

    int64_t phases() const { return std::abs(stride); }
  };

  /// The values `first + step * i` for `i` below `count`.
  struct Progression {
    int64_t first = 0;
    int64_t step = 1;
    Extent count = 0;
  };

  void solveAxis(const Affine& index, const Extent& extent) {
    std::vector<Term> terms = index.terms();
    std::erase_if(terms, [&](const Term& term) { return domain_[term.variable] == 1; });
    std::ranges::sort(terms, std::greater{}, [](const Term& t) { return std::abs(t.coefficient); });
    const bool isShift =
        terms.size() == 1 && std::abs(terms[0].coefficient) == 1 && terms[0].variable < bounded_;
    if (!isShift && areDigits(terms))
      solveDigits(terms, index.constant());
    else
      solveWindow(terms, index.constant(), extent);
  }

  bool areDigits(const std::vector<Term>& terms) const {
    const auto collide = [&](const Term& outer, const Term& inner) {
      return outer.coefficient % inner.coefficient != 0 ||
             !isAlwaysAtMost(domain_[inner.variable],
                             std::abs(outer.coefficient / inner.coefficient));
    };
    return std::ranges::adjacent_find(terms, collide) == terms.end();
  }

  void solveDigits(const std::vector<Term>& digits, int64_t offset) {
    if (digits.empty()) {
      addSumAxis(1, 1);
      mergeAxes(1, offset);
      return;
    }
    const Extent length = domain_[digits[0].variable] * std::abs(digits[0].coefficient);
    Extent place = length;
    for (const auto& [variable, coefficient] : digits) {
      solved_[variable] =
          Affine::variable(addSumAxis(domain_[variable], floorDiv(place, std::abs(coefficient))));
      if (coefficient < 0) {
        const int64_t last = domain_[variable].fixed() - 1;
        solved_[variable] = last - *solved_[variable];
        offset += coefficient * last;
      }
      place = std::abs(coefficient);
    }
    addGap(place.fixed());
    mergeAxes(length, offset);
  }

  void solveWindow(const std::vector<Term>& terms, int64_t offset, const Extent& extent) {
    // The longest variable is the position, which leaves the fewest terms to add up.
    const Term position = *std::ranges::max_element(terms, {}, [&](const Term& term) {
      return term.variable < bounded_ ? domain_[term.variable].range({0}).high : 0;
    });
    const int64_t phases = std::abs(position.coefficient);
    if (position.variable >= bounded_ || (phases > 1 && terms.size() > 2))
      fail("cannot differentiate an index that is neither a window nor free of overlap");

    Affine taps = offset;
    for (const Term& term : terms)
      if (term != position)
        taps = taps + Affine::variable(term.variable) * term.coefficient;
    const Extent steps = ceilDiv(extent, phases);
    const size_t sumAxis = addSumAxis(steps, steps);
    windows_.push_back(
        {position.variable, position.coefficient, taps, sumAxis, spreadShape_.size()});
    solved_[position.variable] = 0; // Until the phase is known.
    addGap(phases);
    mergeAxes(steps * phases, 0);
  }

  size_t addSumAxis(const Extent& extent, const Extent& room) {
    sumShape_.push_back(extent);
    spreadShape_.push_back(extent);
    paddedShape_.push_back(room);
    return sumShape_.size() - 1;
  }

  /// Spaces the elements of the last axis `distance` apart.
  void addGap(int64_t distance) {
    if (distance == 1)
      return;
    spreadShape_.emplace_back(1);
    paddedShape_.emplace_back(distance);
  }

  /// Ends an axis of the target: the merged axis has `length` elements, and begins at `offset`.
  void mergeAxes(const Extent& length, int64_t offset) {
    crop_.push_back(Affine::variable(mergedShape_.size()) - offset);
    mergedShape_.push_back(length);
  }

  /// The sums for every phase of the windows that `phases` leaves open.
  Value interleavePhases(const Dims& phases) const {
    if (phases.size() == windows_.size())
      return sumOfPhase(phases);
    const Window& window = windows_[phases.size()];
    std::vector<Value> parts;
    for (int64_t phase = 0; phase < window.phases(); ++phase) {
      Dims chosen = phases;
      chosen.push_back(phase);
      parts.push_back(interleavePhases(chosen));
    }
    return parts.size() == 1 ? parts[0] : concat(parts, window.phaseAxis);
  }

  /// The values that each variable is summed over, with one phase chosen for each window.
  std::vector<Progression> tapsOfPhase(const Dims& phases) const {
    std::vector<Progression> taps(domain_.size());
    for (size_t variable = 0; variable < domain_.size(); ++variable)
      taps[variable].count = domain_[variable];
    for (size_t i = 0; i < windows_.size(); ++i) {
      const Window& window = windows_[i];
      if (window.phases() == 1)
        continue;
      const auto [variable, dilation] = window.taps.terms().front();
      const int64_t step = window.phases() / std::gcd(window.phases(), dilation);
      int64_t first = 0;
      while (first < step &&
             floorMod(window.taps.constant() + dilation * first, window.phases()) != phases[i])
        ++first;
      taps[variable] = {first, step,
                        first == step ? 0 : ceilDiv(domain_[variable].fixed() - first, step)};
    }
    return taps;
  }

  Value sumOfPhase(const Dims& phases) const {
    const std::vector<Progression> taps = tapsOfPhase(phases);
    std::vector<Affine> values;
    Shape reduction;
    for (size_t variable = 0; variable < domain_.size(); ++variable) {
      const auto& [first, step, count] = taps[variable];
      if (count == 0)
        return constant(*factors_[0].tensor->graph, spreadShape_, {0}, factors_[0].tensor->dtype);
      values.push_back(solved_[variable].value_or(first));
      if (!solved_[variable] && count != 1) {
        values.back() = Affine::variable(sumShape_.size() + reduction.size()) * step + first;
        reduction.push_back(count);
      }
    }
    for (size_t i = 0; i < windows_.size(); ++i) {
      const Window& window = windows_[i];
      const Affine index = Affine::variable(window.sumAxis) * window.phases() + phases[i];
      values[window.position] =
          divideExactly(index - window.taps.substitute(values), window.stride);
    }
    return reshape(sumOfFactors(values, reduction), spreadShape_);
  }

  Value sumOfFactors(const std::vector<Affine>& values, const Shape& reduction) const {
    const Value first = factors_[0].tensor;
    const IndexMap map = substitute(factors_[0].map, values);
    if (factors_.size() == 2)
      return contract(first, map, factors_[1].tensor, substitute(factors_[1].map, values),
                      sumShape_, reduction);
    return reduction.empty() ? viewIfNeeded(first, sumShape_, map)
                             : reduce(Op::Add, first, map, sumShape_, reduction);
  }

  Shape target_;
  Shape domain_;
  size_t bounded_;
  std::vector<Read> factors_;

  /// Each variable in terms of the sum's axes, unless it is summed over.
  std::vector<std::optional<Affine>> solved_;
  std::vector<Window> windows_;
  // The shapes on the way from one sum to the target.
  Shape sumShape_;
  Shape spreadShape_;
  Shape paddedShape_;
  Shape mergedShape_;
  IndexMap crop_;
};

Value scatterToOperand(Value node, size_t operand, std::vector<Read> factors) {
  return Scatter(node->operands[operand]->shape, node->maps[operand], node->domain(), node->rank(),
                 std::move(factors))
      .build();
}

/// Numbers the points of a node's reduction in row-major order; broadcasts to its domain.
Value tapNumbers(Value node) {
  Value numbers;
  for (size_t i = 0; i < node->reduction.size(); ++i) {
    if (node->reduction[i] == 1)
      continue;
    const size_t axis = node->rank() + i;
    Shape shape(node->rank() + node->reduction.size(), 1);
    shape[axis] = node->reduction[i];
    const Value tap = iota(*node->graph, shape, axis, node->dtype);
    numbers = numbers ? numbers * sizeValue(*node->graph, shape[axis], node->dtype) + tap : tap;
  }
  return numbers;
}

/// For each term of a product, the product of the others. `totals` gives each term what a combiner
/// makes of all that go into the same result.
Value productOfOthers(Value terms, const std::function<Value(Op combiner, Value)>& totals) {
  const Value isZero = equal(terms, 0);
  const Value nonZero = select(isZero, 1, terms);
  return select(totals(Op::Add, isZero) - isZero, 0, totals(Op::Mul, nonZero) / nonZero);
}

/// The seed's share for each point of the domain of a Reduce that is not a sum. For a maximum or
/// minimum: all of it at the first tap that wins, or an even share at each, else zero.
Value seedAtTaps(Value node, Value seed) {
  const Shape domain = node->domain();
  const auto atEachTap = [&](Value x) { return view(x, domain, variables(node->rank())); };
  const auto overTaps = [&](Op combiner, Value x) {
    return reduce(combiner, x, variables(domain.size()), node->shape, node->reduction);
  };
  const Value windows = view(node->operands[0], domain, node->maps[0], node->outsideValue());
  const auto totals = [&](Op combiner, Value x) { return atEachTap(overTaps(combiner, x)); };
  if (node->combiner == Op::Mul)
    return atEachTap(seed) * productOfOthers(windows, totals);
  const Value wins = equal(windows, atEachTap(node));
  if (node->sharesTies)
    return select(wins, atEachTap(seed / overTaps(Op::Add, wins)), 0);
  const Value taps = tapNumbers(node);
  const Value noTap = sizeValue(*node->graph, productOf(node->reduction), node->dtype);
  const Value winner = overTaps(Op::Min, select(wins, taps, noTap));
  return select(equal(taps, atEachTap(winner)), atEachTap(seed), 0);
}

} // namespace

Value viewGradient(Value node, Value seed, size_t operand) {
  return scatterToOperand(node, operand, {whole(seed)});
}

Value reduceGradient(Value node, Value seed, size_t operand) {
  const auto isSingle = [](const Extent& extent) { return extent == 1; };
  const bool isSum = node->combiner == Op::Add || std::ranges::all_of(node->reduction, isSingle);
  return scatterToOperand(node, operand, {whole(isSum ? seed : seedAtTaps(node, seed))});
}

Value scatterGradient(Value node, Value seed, size_t /*operand*/) {
  const Value updates = node->operands[0];
  const auto atEachUpdate = [&](Value x) { return gather(x, node->operands[1], node->axis); };
  const auto totals = [&](Op combiner, Value x) {
    return atEachUpdate(scatter(combiner, x, node->operands[1], node->axis, node->shape));
  };
  const Value share = atEachUpdate(seed);
  if (node->combiner == Op::Add)
    return share;
  if (node->combiner == Op::Mul)
    return share * productOfOthers(updates, totals);
  const Value wins = equal(updates, atEachUpdate(node));
  return select(wins, share / maximum(totals(Op::Add, wins), 1), 0);
}

Value contractGradient(Value node, Value seed, size_t operand) {
  std::vector<Read> factors = {{node->operands[0], node->maps[0]},
                               {node->operands[1], node->maps[1]}};
  factors[operand] = whole(seed);
  return scatterToOperand(node, operand, std::move(factors));
}

Value transposedContract(const Shape& shapeA, const IndexMap& mapA, Value b, const IndexMap& mapB,
                         const Shape& reduction, Value seed) {
  Shape domain = seed->shape;
  domain.insert(domain.end(), reduction.begin(), reduction.end());
  return Scatter(shapeA, mapA, domain, seed->rank(), {whole(seed), {b, mapB}}).build();
}

} // namespace nnc
