#include "graph/index_space.h"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace nnc {
namespace {

using Kind = IndexSpace::Variable::Kind;

/// `index` as `whole * factor + rest`, with as many terms as possible in `whole`.
std::pair<Index, Index> divideTerms(const Index& index, int64_t factor) {
  Index whole = floorDiv(index.constant(), factor);
  for (const auto [variable, coefficient] : index.terms())
    if (coefficient % factor == 0)
      whole = whole + Index::variable(variable) * (coefficient / factor);
  return {whole, index - whole * factor};
}

} // namespace

Index IndexSpace::add(const Variable& variable) {
  if (variable.range.size() == 1)
    return variable.range.low;
  const size_t number = variables_.size();
  std::vector<size_t> behind;
  std::ranges::set_union(roots(variable.argument), roots(variable.factor),
                         std::back_inserter(behind));
  roots_.push_back(behind.empty() ? std::vector{number} : std::move(behind));
  variables_.push_back(variable);
  return Index::variable(number);
}

Index IndexSpace::define(const Variable& variable) {
  const auto [entry, isNew] =
      defined_.try_emplace({variable.kind, variable.argument, variable.factor, variable.divisor,
                            variable.range.low, variable.range.high});
  if (isNew)
    entry->second = add(variable);
  return entry->second;
}

void IndexSpace::addSizes(const Sizes& bounds) {
  if (!sizes_.empty())
    return;
  bounds_ = bounds;
  const auto addSize = [&](int64_t bound) {
    sizes_.push_back(add({.kind = Kind::Size, .range = {1, bound}, .slot = sizes_.size()}));
  };
  addSize(bounds.batch);
  sizes_.emplace_back(); // Few kernels need the samples of the call.
  for (const Sizes::Size& size : bounds.others)
    addSize(size.value);
}

Index IndexSpace::valueOf(const Extent& extent, SizeSlot batch) {
  struct Arithmetic {
    IndexSpace& space;
    SizeSlot batch;

    static Index number(int64_t value) { return value; }
    Index size(const std::string& name) const {
      if (name == kBatchName && batch == kSamplesOfCall)
        return space.define({.kind = Kind::Size, .range = {1, INT32_MAX}, .slot = batch});
      if (name == kBatchName)
        return space.sizes_.at(kSamples);
      const std::vector<Sizes::Size>& others = space.bounds_.others;
      const auto other = std::ranges::find(others, name, &Sizes::Size::name);
      return space.sizes_.at(kOtherSizes + (other - others.begin()));
    }
    static Index add(const Index& left, const Index& right) { return left + right; }
    Index multiply(const Index& a, const Index& b) const { return space.product(a, b); }
    Index floorDiv(const Index& value, int64_t by) const { return space.quotient(value, by); }
    Index negativePart(const Index& value) const { return space.min(0, value); }
  };
  return extent.computeWith(Arithmetic{*this, batch});
}

Index IndexSpace::lengthOf(const Extent& extent) {
  return clamp(valueOf(extent), {1, std::max<int64_t>(extent.range(bounds_).high, 1)});
}

Index IndexSpace::freeVariable(Interval range) {
  return add({.range = range});
}

Point IndexSpace::anyPoint(const Dims& shape) {
  Point point;
  for (const int64_t extent : shape)
    point.push_back(freeVariable({0, extent - 1}));
  return point;
}

Index IndexSpace::lane(int64_t count) {
  return define({.kind = Kind::Lane, .range = {0, count - 1}});
}

Index IndexSpace::lookup(const Index& position, Interval range) {
  return add({Kind::Lookup, range, position});
}

IndexSpace::Division IndexSpace::divide(const Index& dividend, int64_t divisor) {
  const auto [whole, rest] = divideTerms(recombined(dividend), divisor);
  const Interval values = range(rest);
  const Interval quotients{floorDiv(values.low, divisor), floorDiv(values.high, divisor)};
  if (quotients.size() == 1)
    return {whole + quotients.low, rest - Index(quotients.low) * divisor};

  // (8 t + r) / 24 is t / 3 when r stays below 8. That takes a lane or a tile's row out of it.
  for (const Affine::Term& term : rest.terms()) {
    const int64_t factor = std::gcd(term.coefficient, divisor);
    const auto [coarse, fine] = divideTerms(rest, factor);
    if (factor > 1 && Interval{0, factor - 1}.contains(range(fine))) {
      const Division inner = divide(coarse, divisor / factor);
      return {whole + inner.quotient, inner.remainder * factor + fine};
    }
  }
  Index part;
  if (const auto inner = rest.asVariable(); inner && variables_[*inner].kind == Kind::Quotient) {
    const Variable nested = variables_[*inner];
    part = quotient(nested.argument, checkedMul(nested.divisor, divisor));
  } else {
    part = define({Kind::Quotient, quotients, rest, divisor});
  }
  return {whole + part, define({Kind::Remainder, {0, divisor - 1}, rest, divisor, part})};
}

Index IndexSpace::quotient(const Index& dividend, int64_t divisor) {
  return divide(dividend, divisor).quotient;
}

Index IndexSpace::remainder(const Index& dividend, int64_t divisor) {
  return divide(dividend, divisor).remainder;
}

Index IndexSpace::product(const Index& value, const Index& factor) {
  if (value.isConstant() || factor.isConstant())
    return value.isConstant() ? factor * value.constant() : value * factor.constant();
  const Interval factors = range(factor);
  const Interval byLow = range(value) * factors.low;
  const Interval byHigh = range(value) * factors.high;
  return define({.kind = Kind::Product,
                 .range = {std::min(byLow.low, byHigh.low), std::max(byLow.high, byHigh.high)},
                 .argument = value,
                 .factor = factor});
}

Index IndexSpace::ratio(const Index& dividend, const Index& divisor) {
  if (divisor.isConstant())
    return quotient(dividend, divisor.constant());
  const int64_t most = range(dividend).high / std::max<int64_t>(range(divisor).low, 1);
  return define({.kind = Kind::Ratio, .range = {0, most}, .argument = dividend, .factor = divisor});
}

Index IndexSpace::recombined(Index index) const {
  // From the last term, since joining two digits may bring out the quotient for a third.
  for (size_t i = index.terms().size(); i-- > 0;) {
    const auto [number, coefficient] = index.terms()[i];
    const Variable& digit = variables_[number];
    if (digit.kind != Kind::Remainder)
      continue;
    const Index multiple = digit.quotient * digit.divisor * coefficient;
    if (std::ranges::all_of(multiple.terms(), [&](const Affine::Term& term) {
          return index.coefficient(term.variable) == term.coefficient;
        }))
      return recombined(index - multiple +
                        (digit.argument - Index::variable(number)) * coefficient);
  }
  return index;
}

Index IndexSpace::clamp(const Index& value, Interval bounds) {
  const Interval values = range(value);
  if (bounds.contains(values))
    return value;
  return define({.kind = Kind::Clamp,
                 .range = {std::clamp(values.low, bounds.low, bounds.high),
                           std::clamp(values.high, bounds.low, bounds.high)},
                 .argument = value});
}

Index IndexSpace::min(const Index& a, const Index& b) {
  if (a.isConstant())
    return clamp(b, {std::min(range(b).low, a.constant()), a.constant()});
  return a + min(0, b - a);
}

Point IndexSpace::unflatten(const Index& position, const Dims& shape) {
  Point point(shape.size());
  Index rest = position;
  for (size_t axis = shape.size(); axis-- > 1;) {
    const Division division = divide(rest, shape[axis]);
    point[axis] = division.remainder;
    rest = division.quotient;
  }
  if (!point.empty())
    point[0] = rest;
  return point;
}

Point IndexSpace::unflatten(const Index& position, std::span<const Index> extents) {
  Point point(extents.size());
  // Axes of extent 1 in front take no division.
  const size_t first =
      std::ranges::find_if(extents, [](const Index& n) { return n != 1; }) - extents.begin();
  if (first == extents.size())
    return point;
  Index rest = position;
  bool mayOverflow = false;
  for (size_t axis = extents.size() - 1; axis > first; --axis) {
    const Index& extent = extents[axis];
    const Index outer = ratio(rest, extent);
    mayOverflow |= !extent.isConstant();
    point[axis] = extent.isConstant()
                      ? remainder(rest, extent.constant())
                      : clamp(rest - product(outer, extent), {0, range(extent).high - 1});
    rest = outer;
  }
  point[first] = mayOverflow ? clamp(rest, {0, range(extents[first]).high - 1}) : rest;
  return point;
}

Index IndexSpace::flatten(const Point& point, std::span<const Index> extents) {
  Index position;
  for (size_t axis = 0; axis < extents.size(); ++axis)
    position = product(position, extents[axis]) + point[axis];
  return recombined(position);
}

Interval IndexSpace::range(const Index& index) const {
  Interval values{index.constant(), index.constant()};
  for (const auto [variable, coefficient] : index.terms())
    values = values + variables_[variable].range * coefficient;
  return values;
}

std::vector<size_t> IndexSpace::roots(const Index& index) const {
  std::vector<size_t> found;
  for (const Affine::Term& term : index.terms())
    found.insert(found.end(), roots_[term.variable].begin(), roots_[term.variable].end());
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

int64_t IndexSpace::lanesOf(const Index& index) const {
  for (const size_t root : roots(index))
    if (variables_[root].kind == Kind::Lane)
      return variables_[root].range.size();
  return 1;
}

std::optional<int64_t> IndexSpace::laneStride(const Index& index) const {
  int64_t stride = 0;
  for (const auto [variable, coefficient] : index.terms()) {
    if (variables_[variable].kind == Kind::Lane)
      stride = coefficient;
    else if (lanesOf(variables_[variable].argument) > 1)
      return std::nullopt;
  }
  return stride;
}

} // namespace nnc
