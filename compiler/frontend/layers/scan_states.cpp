#include "frontend/layers/scan_states.h"

#include "frontend/layers/axes.h"
#include "graph/build.h"
#include "graph/scan.h"

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

/// Several states as the one tensor that a Scan carries.
class Packing {
public:
  explicit Packing(const std::vector<Value>& states) : states_(states), type_(states[0]->dtype) {
    const Shape& first = states[0]->shape;
    const auto isShared = [&](size_t axis) {
      return std::ranges::all_of(
          states, [&](Value x) { return axis < x->rank() && x->shape[axis] == first[axis]; });
    };
    for (size_t axis = 0; isShared(axis); ++axis)
      if (!first[axis].isFixed())
        axis_ = axis + 1;
    if (std::ranges::any_of(states, [&](Value x) { return x->dtype != type_; }))
      type_ = DType::F64;
  }

  Value packed(const std::vector<Value>& states) const {
    if (states.size() == 1)
      return states[0];
    std::vector<Value> parts;
    for (const Value state : states) {
      Value x = regrouped(state, axis_, state->rank(), {widthOf(state)});
      if (isSplit(state)) {
        const Value low = cast(cast(x, DType::U32), x->dtype);
        parts.push_back(cast(low, type_));
        x = x - low;
      }
      parts.push_back(cast(x, type_));
    }
    return concat(parts, axis_);
  }

  /// `all` may have the steps in front.
  std::vector<Value> unpacked(Value all) const {
    if (states_.size() == 1)
      return {all};
    const size_t last = all->rank() - 1;
    Extent start = 0;
    std::vector<Value> states;
    for (const Value state : states_) {
      const auto nextPart = [&] {
        const Extent width = widthOf(state);
        return cast(slice(all, last, std::exchange(start, start + width), width), state->dtype);
      };
      Value x = nextPart();
      if (isSplit(state))
        x = x + nextPart();
      states.push_back(regrouped(x, last, last + 1, extentsFrom(state->shape, axis_)));
    }
    return states;
  }

private:
  Extent widthOf(Value state) const { return productOf(extentsFrom(state->shape, axis_)); }
  /// A float64 holds half of a 64-bit integer exactly.
  bool isSplit(Value state) const {
    return state->dtype != type_ && (state->dtype == DType::I64 || state->dtype == DType::U64);
  }

  std::vector<Value> states_;
  DType type_;
  /// The states are joined after the varying axes that they share, which keeps samples apart.
  size_t axis_ = 0;
};

} // namespace

std::vector<Value> scanStates(const std::vector<Value>& initial,
                              const std::vector<Value>& sequences,
                              const std::vector<Value>& invariants, const StepOfStates& step) {
  const Packing packing(initial);
  const auto packedStep = [&](Value state, const std::vector<Value>& slices,
                              const std::vector<Value>& wholes) {
    return packing.packed(step(packing.unpacked(state), slices, wholes));
  };
  return packing.unpacked(scan(packing.packed(initial), sequences, invariants, packedStep));
}

} // namespace nnc
