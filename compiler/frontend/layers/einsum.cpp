#include "frontend/layers/einsum.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/reduction.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <utility>

namespace nnc {
namespace {

/// One character for each axis. Those of an ellipsis count back from kLastOfEllipsis, so that they
/// line up from the right and sort before all letters.
using Labels = std::string;
constexpr char kLastOfEllipsis = '@';
constexpr std::string_view kEllipsis = "...";

/// What a size is taken to be when the order of products is chosen.
constexpr double kTypicalSize = 64;

struct Factor {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, char label) {
  return labels.find(label) != Labels::npos;
}

Labels labelsOf(std::string_view term, size_t ellipsisRank) {
  Labels labels;
  for (bool hasEllipsis = false; !term.empty();) {
    if (term.starts_with(kEllipsis) && !std::exchange(hasEllipsis, true)) {
      for (size_t remaining = ellipsisRank; remaining-- > 0;)
        labels += static_cast<char>(kLastOfEllipsis - remaining);
      term.remove_prefix(kEllipsis.size());
    } else if (std::isalpha(static_cast<unsigned char>(term.front())) != 0) {
      labels += term.front();
      term.remove_prefix(1);
    } else {
      fail("the equation may have letters and one '...' for each tensor, but has {:?}", term);
    }
  }
  return labels;
}

std::vector<Factor> parseFactors(std::string_view terms, const std::vector<Value>& operands) {
  if (const int64_t count = std::ranges::count(terms, ',') + 1; count != std::ssize(operands))
    fail("the equation names {} tensors, but there are {}", count, operands.size());
  std::vector<Factor> factors;
  for (const Value operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const size_t letters = std::min(labelsOf(term, 0).size(), operand->rank());
    factors.push_back({operand, labelsOf(term, operand->rank() - letters)});
    if (factors.back().labels.size() != operand->rank())
      fail("'{}' does not name the axes of {}", term, toString(operand->shape));
  }
  return factors;
}

Labels allLabels(const std::vector<Factor>& factors) {
  Labels labels;
  for (const Factor& factor : factors)
    labels += factor.labels;
  return labels;
}

/// Without a `term`, the result has the ellipsis and then the letters that occur once, in order.
Labels parseResult(std::optional<std::string_view> term, const Labels& used) {
  Labels implicit;
  for (const char label : used)
    if (label <= kLastOfEllipsis ? !has(implicit, label) : std::ranges::count(used, label) == 1)
      implicit += label;
  std::ranges::sort(implicit);
  if (!term)
    return implicit;
  const auto inEllipsis = [](char label) { return label <= kLastOfEllipsis; };
  const Labels labels = labelsOf(*term, std::ranges::count_if(implicit, inEllipsis));
  for (const char label : labels)
    if (!has(used, label) || std::ranges::count(labels, label) > 1)
      fail("the result's '{}' must occur once there, and in an operand", label);
  return labels;
}

class Contractor {
public:
  Contractor(const std::vector<Factor>& factors, Labels result) : result_(std::move(result)) {
    for (const Factor& factor : factors)
      factors_.push_back(withoutDiagonals(withoutBroadcasts(factor)));
  }

  Value run() {
    for (size_t count = factors_.size(); count > 0; --count) {
      const Factor factor = remove(0);
      factors_.push_back(withoutOwnAxes(factor));
    }
    while (factors_.size() > 1) {
      const auto [first, second] = cheapestPair();
      const Factor b = remove(second);
      const Factor a = remove(first);
      factors_.push_back(product(a, b));
    }
    const auto& [value, labels] = factors_.front();
    Axes order;
    for (const char label : result_)
      if (has(labels, label))
        order.push_back(labels.find(label));
    return reshape(std::ranges::is_sorted(order) ? value : permute(value, order), shapeOf(result_));
  }

private:
  Shape shapeOf(const Labels& labels) const {
    Shape shape;
    for (const char label : labels)
      shape.push_back(extents_.contains(label) ? extents_.at(label) : 1);
    return shape;
  }

  /// Drops the axes of extent 1. The others give their labels an extent, or must have that.
  Factor withoutBroadcasts(const Factor& factor) {
    Labels labels;
    Axes dropped;
    for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
      if (factor.value->shape[axis] == 1) {
        dropped.push_back(axis);
        continue;
      }
      labels += factor.labels[axis];
      extents_.emplace(labels.back(), factor.value->shape[axis]);
    }
    return {conformed(withoutAxes(factor.value, dropped), shapeOf(labels)), labels};
  }

  /// By a mask and a sum, since an index map that names a variable twice has no gradient.
  static Factor withoutDiagonals(Factor factor) {
    auto& [x, labels] = factor;
    for (size_t axis = labels.size(); axis-- > 0;) {
      if (const size_t first = labels.find(labels[axis]); first != axis) {
        const Value onDiagonal = equal(positionsAlong(x, first), positionsAlong(x, axis));
        x = withoutAxes(sumAxes(select(onDiagonal, x, 0), {axis}), {axis});
        labels.erase(axis, 1);
      }
    }
    return factor;
  }

  Factor remove(size_t index) {
    Factor factor = factors_[index];
    factors_.erase(factors_.begin() + static_cast<int64_t>(index));
    return factor;
  }

  /// Whether the result, or a factor that is still to come, has the label.
  bool isNeeded(char label) const { return has(result_ + allLabels(factors_), label); }

  Factor withoutOwnAxes(const Factor& factor) const {
    Labels kept;
    Axes summed;
    for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
      if (isNeeded(factor.labels[axis]))
        kept += factor.labels[axis];
      else
        summed.push_back(axis);
    }
    return {withoutAxes(sumAxes(factor.value, summed), summed), kept};
  }

  static Labels unionOf(const Factor& a, const Factor& b) {
    Labels labels = a.labels;
    std::ranges::copy_if(b.labels, std::back_inserter(labels),
                         [&](char label) { return !has(a.labels, label); });
    return labels;
  }

  std::pair<size_t, size_t> cheapestPair() const {
    std::multimap<double, std::pair<size_t, size_t>> byTerms;
    for (size_t second = 1; second < factors_.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        double terms = 1;
        for (const Extent& extent : shapeOf(unionOf(factors_[first], factors_[second])))
          terms *= extent.isFixed() ? static_cast<double>(extent.fixed()) : kTypicalSize;
        byTerms.emplace(terms, std::pair(first, second));
      }
    }
    return byTerms.begin()->second;
  }

  Factor product(const Factor& a, const Factor& b) const {
    Labels kept;
    Labels summed;
    for (const char label : unionOf(a, b))
      (isNeeded(label) ? kept : summed) += label;
    std::ranges::sort(kept, {}, [&](char label) { return std::pair(result_.find(label), label); });
    const auto mapOf = [domain = kept + summed](const Factor& factor) {
      IndexMap map;
      for (const char label : factor.labels)
        map.push_back(Affine::variable(domain.find(label)));
      return map;
    };
    if (summed.empty())
      return {view(a.value, shapeOf(kept), mapOf(a)) * view(b.value, shapeOf(kept), mapOf(b)),
              kept};
    return {contract(a.value, mapOf(a), b.value, mapOf(b), shapeOf(kept), shapeOf(summed)), kept};
  }

  Labels result_;
  std::map<char, Extent> extents_;
  std::vector<Factor> factors_;
};

} // namespace

Value einsum(std::string_view equation, const std::vector<Value>& operands) {
  constexpr size_t kMaxOperands = 64;
  if (operands.size() > kMaxOperands)
    fail("an equation can have at most {} operands", kMaxOperands);
  std::string text(equation);
  std::erase(text, ' ');
  const std::string_view compact = text;
  const size_t arrow = compact.find("->");
  std::vector<Factor> factors = parseFactors(compact.substr(0, arrow), operands);
  Labels result = parseResult(
      arrow == std::string_view::npos ? std::nullopt : std::optional(compact.substr(arrow + 2)),
      allLabels(factors));
  return Contractor(factors, std::move(result)).run();
}

} // namespace nnc
