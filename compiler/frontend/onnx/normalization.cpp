// The normalisations that keep no statistics and have one result.

#include "frontend/layers/normalization.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/reduction.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"

#include <algorithm>
#include <array>

namespace nnc::onnx {
namespace {

/// Before opset 21, the weights have one element for each group.
void groupNormalization(Call& call) {
  const Value x = call.input(0);
  const int64_t groups = call.integer("num_groups");
  const auto weights = [&](size_t index) {
    const Value given = call.input(index, Use::Affine);
    if (call.opset() >= 21 || given->shape != Shape{groups})
      return given;
    const Value repeated = broadcastTo(withNewAxes(given, 1), {groups, groupSize(x, groups)});
    return reshape(repeated, {x->shape[1]});
  };
  const Value weight = weights(1);
  call.yield(groupNorm(x, groups, weight, weights(2), call.number("epsilon", 1e-5)));
}

void rmsNormalization(Call& call) {
  const Value x = call.input(0);
  const Axes axes = axesBetween(axisIn(x->rank(), call.integer("axis", -1)), x->rank());
  const Value weight = cast(call.input(1, Use::Affine), x->dtype);
  call.yield(conformed(rmsNorm(x, axes, weight, call.number("epsilon", 1e-5)), x->shape));
}

void lpNormalization(Call& call) {
  const Value x = call.input(0);
  const Axes axes = {axisIn(x->rank(), call.integer("axis", -1))};
  call.yield(dividedUnlessZero(x, (call.integer("p", 2) == 1 ? l1Norm : l2Norm)(x, axes)));
}

void meanVarianceNormalization(Call& call) {
  constexpr double kEpsilon = 1e-9;
  const Value x = call.input(0);
  Axes axes = axesIn(x->rank(), call.attribute("axes") ? call.integers("axes") : Integers{0, 2, 3});
  std::ranges::sort(axes);
  const Moments moments(x, axes);
  call.yield(moments.centred / (sqrt(moments.variance) + kEpsilon));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"GroupNormalization", groupNormalization, "epsilon num_groups stash_type"},
    {"LpNormalization", lpNormalization, "axis p=1|2"},
    {"MeanVarianceNormalization", meanVarianceNormalization, "axes"},
    {"RMSNormalization", rmsNormalization, "axis epsilon stash_type"},
});

} // namespace

std::span<const Operator> normalizationOperators() {
  return kOperators;
}

} // namespace nnc::onnx
