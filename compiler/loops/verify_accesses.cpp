#include "loops/verify_accesses.h"

#include "support/error.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace nnc::loops {
namespace {

using Kind = IndexSpace::Variable::Kind;

/// By variable: the part of its range that is being looked at.
using Assumptions = std::map<size_t, Interval>;

/// What is known where a statement runs.
struct Context {
  const IndexSpace& space;
  /// By loop counter.
  std::map<size_t, Index> counts;
  /// The tests around the statement.
  std::vector<Guard> guards;
};

/// A kernel's indices at the bounds of its sizes, worked out afresh under some assumptions. A clamp
/// that these settle is gone, and what it kept apart can cancel.
class Case {
public:
  Case(const Context& context, const Assumptions& assumptions)
      : context_(context), assumptions_(assumptions) {}

  /// Whether the index lies within the bounds, or else the statement never runs.
  bool proves(const Index& index, Interval bounds) {
    for (const auto& [tested, passing] : context_.guards)
      if (!rangeOf(tested).overlaps(passing))
        return true;
    return bounds.contains(rangeOf(index)) || isImpossible_;
  }

  Interval rangeOf(const Index& index) { return space_.range(translated(index)); }

  /// The variable whose range is best cut in two: the outermost that a clamp in `index` depends on,
  /// else the outermost counter. There is none if all have a single value.
  std::optional<size_t> variableToSplit(const Index& index) {
    const std::set<size_t> underClamps = variablesUnderClamps(translated(index));
    std::optional<size_t> counter;
    for (const auto& [number, value] : values_) {
      const std::optional<size_t> own = value.asVariable();
      if (own && underClamps.contains(*own))
        return number;
      if (own && !counter && !isDerived(context_.space.variables()[number]))
        counter = number;
    }
    return counter;
  }

private:
  static bool isDerived(const IndexSpace::Variable& variable) {
    return variable.kind == Kind::Quotient || variable.kind == Kind::Remainder ||
           variable.kind == Kind::Clamp || variable.kind == Kind::Product ||
           variable.kind == Kind::Ratio;
  }

  Index translated(const Index& index) {
    Index result = index.constant();
    for (const auto [variable, coefficient] : index.terms()) {
      if (!values_.contains(variable))
        values_.emplace(variable, narrowed(variable, derived(variable)));
      result = result + values_.at(variable) * coefficient;
    }
    return space_.recombined(result);
  }

  Index derived(size_t number) {
    const IndexSpace::Variable& variable = context_.space.variables()[number];
    if (variable.kind == Kind::Quotient)
      return space_.quotient(translated(variable.argument), variable.divisor);
    if (variable.kind == Kind::Remainder)
      return space_.remainder(translated(variable.argument), variable.divisor);
    if (variable.kind == Kind::Clamp)
      return space_.clamp(translated(variable.argument), variable.range);
    if (variable.kind == Kind::Product)
      return space_.product(translated(variable.argument), translated(variable.factor));
    if (variable.kind == Kind::Ratio)
      return space_.ratio(translated(variable.argument), translated(variable.factor));
    if (variable.kind == Kind::Size)
      return variable.slot < IndexSpace::kOtherSizes ? context_.space.bounds().batch
                                                     : variable.range.high;
    Interval range = variable.range;
    if (const auto count = context_.counts.find(number); count != context_.counts.end())
      range.high = std::clamp(rangeOf(count->second).high - 1, range.low, range.high);
    return space_.freeVariable(range);
  }

  Index narrowed(size_t number, const Index& value) {
    const Interval range = space_.range(value);
    const auto assumed = assumptions_.find(number);
    if (assumed == assumptions_.end() || assumed->second.contains(range))
      return value;
    if (!assumed->second.overlaps(range)) {
      isImpossible_ = true;
      return value;
    }
    return space_.freeVariable(
        {std::max(range.low, assumed->second.low), std::min(range.high, assumed->second.high)});
  }

  std::set<size_t> variablesUnderClamps(const Index& index) const {
    std::set<size_t> reached;
    std::set<size_t> found;
    for (const Affine::Term& term : index.terms())
      reached.insert(term.variable);
    // A variable is defined by earlier ones.
    for (size_t number = space_.variables().size(); number-- > 0;) {
      if (!reached.contains(number))
        continue;
      for (const Affine::Term& term : space_.variables()[number].argument.terms()) {
        reached.insert(term.variable);
        if (space_.variables()[number].kind == Kind::Clamp)
          found.insert(term.variable);
      }
    }
    return found;
  }

  const Context& context_;
  const Assumptions& assumptions_;
  IndexSpace space_;
  /// By the number of the kernel's variable.
  std::map<size_t, Index> values_;
  bool isImpossible_ = false;
};

/// Interval arithmetic, with ranges cut in two wherever it is too coarse. It is exact once each
/// counter has a single value, so it fails only for an index that really leaves the bounds.
bool staysWithin(const Index& index, Interval bounds, const Context& context,
                 Assumptions assumptions) {
  Case current(context, assumptions);
  if (current.proves(index, bounds))
    return true;
  const std::optional<size_t> variable = current.variableToSplit(index);
  if (!variable)
    return false;
  const auto [low, high] = current.rangeOf(Index::variable(*variable));
  const int64_t middle = low + (high - low) / 2;
  const std::array halves{Interval{low, middle}, Interval{middle + 1, high}};
  return std::ranges::all_of(halves, [&](Interval half) {
    assumptions[*variable] = half;
    return staysWithin(index, bounds, context, assumptions);
  });
}

class AccessVerifier {
public:
  AccessVerifier(const Kernel& kernel, const Dims& sizes) : context_{kernel.space} {
    size_t passed = 0;
    for (const Kernel::Buffer& buffer : kernel.buffers)
      sizes_.push_back(buffer.scratchBytes != 0 ? buffer.scratchBytes / bytesOf(buffer.dtype)
                                                : sizes.at(passed++));
  }

  void verify(const Block& block) {
    Families families;
    for (const Statement& statement : block) {
      if (const auto* load = std::get_if<Load>(&statement)) {
        add(families, load->source);
        add(families, {load->source.buffer, load->source.offset + (load->run - 1)});
      } else if (const auto* store = std::get_if<Store>(&statement)) {
        add(families, store->destination);
      } else if (const auto* loop = std::get_if<Loop>(&statement)) {
        context_.counts[loop->counter] = loop->count;
        verify(loop->body);
      } else if (const auto* test = std::get_if<IfWithin>(&statement)) {
        context_.guards.push_back({test->index, test->bounds});
        verify(test->body);
        context_.guards.pop_back();
      } else if (const auto* branch = std::get_if<IfNonZero>(&statement)) {
        verify(branch->body);
      } else if (const auto* tiles = std::get_if<WithTiles>(&statement)) {
        verify(tiles->body);
      } else if (const auto* tile = std::get_if<TileOperation>(&statement);
                 tile && tile->touchesMemory()) {
        const int64_t last = (tile->rows - 1) * tile->stride + tile->columns - 1;
        add(families, tile->memory);
        add(families, {tile->memory.buffer, tile->memory.offset + last});
      }
    }
    for (const auto& [family, constants] : families)
      verify(family.first, family.second, constants);
  }

private:
  /// By buffer and offset without its constant: the least and the greatest constant.
  using Families = std::map<std::pair<size_t, Index>, Interval>;

  static void add(Families& families, const Access& access) {
    const int64_t constant = access.offset.constant();
    Interval& constants =
        families
            .try_emplace({access.buffer, access.offset - constant}, Interval{constant, constant})
            .first->second;
    constants = {std::min(constants.low, constant), std::max(constants.high, constant)};
  }

  void verify(size_t buffer, const Index& offset, Interval constants) const {
    const Interval bounds{-constants.low, sizes_[buffer] - 1 - constants.high};
    if (!bounds.contains(context_.space.range(offset)) &&
        !staysWithin(offset, bounds, context_, {}))
      throw InternalError(fmt::format("a kernel reaches outside its buffer b{} of {} elements",
                                      buffer, sizes_[buffer]));
  }

  Context context_;
  Dims sizes_;
};

} // namespace

void verifyAccesses(const Kernel& kernel, const Dims& sizes) {
  AccessVerifier(kernel, sizes).verify(kernel.body);
}

} // namespace nnc::loops
