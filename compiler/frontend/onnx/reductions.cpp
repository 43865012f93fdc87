// Reductions, running sums and Einstein sums.

#include "frontend/layers/axes.h"
#include "frontend/layers/einsum.h"
#include "frontend/layers/reduction.h"
#include "frontend/onnx/operators.h"
#include "graph/access.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <limits>

namespace nnc::onnx {
namespace {

using Reduce = Value (*)(Value, const Axes&);

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Equal winners share the gradient, as in PyTorch's `amax`.
template <Op kCombiner>
Value extremum(Value x, const Axes& axes) {
  const Value y = reduceAxes(kCombiner, x, axes);
  return y == x ? x : sharingTies(y);
}

/// By a division, since a product with the reciprocal may fall just short of a whole number.
Value mean(Value x, const Axes& axes) {
  return sumAxes(x, axes) / sizeLike(x, productOf(pick(x->shape, axes)));
}

Value product(Value x, const Axes& axes) {
  return reduceAxes(Op::Mul, x, axes);
}

Value sumOfSquares(Value x, const Axes& axes) {
  return sumAxes(x * x, axes);
}

Value logOfSum(Value x, const Axes& axes) {
  return log(sumAxes(x, axes));
}

/// For a result with a fraction, which integers then lose.
template <Reduce kReduce>
Value inFloats(Value x, const Axes& axes) {
  return isFloat(x->dtype) ? kReduce(x, axes) : cast(kReduce(cast(x, DType::F64), axes), x->dtype);
}

Shape reducedShape(const Call& call, const Axes& axes) {
  const Shape from = call.shape(0);
  Shape shape;
  for (const size_t axis : allAxes(from.size())) {
    if (std::ranges::count(axes, axis) == 0)
      shape.push_back(from[axis]);
    else if (call.integer("keepdims", 1) != 0)
      shape.emplace_back(1);
  }
  return shape;
}

void reduction(Call& call, Reduce reduce, double ofNothing) {
  const size_t rank = call.shape(0).size();
  Axes axes = axesIn(rank, call.list("axes", 1));
  if (axes.empty() && !call.flag("noop_with_empty_axes"))
    axes = allAxes(rank);
  std::ranges::sort(axes);
  const Shape shape = reducedShape(call, axes);
  if (isEmpty(shape))
    return call.yield(Tensor(shape, call.type(0)));
  if (!isEmpty(call.shape(0)))
    return call.yield(reshape(reduce(call.input(0), axes), shape));
  const double filler = call.type(0) == DType::Bool ? std::max(ofNothing, 0.0) : ofNothing;
  call.yield(constant(call.graph(), shape, {filler}, call.type(0)));
}

template <Op kCombiner>
void position(Call& call) {
  const Value x = call.input(0, Use::Fixed);
  const size_t axis = axisIn(x->rank(), call.integer("axis", 0));
  const Tie winner = call.flag("select_last_index") ? Tie::Last : Tie::First;
  const Value found = argExtremum(kCombiner, x, axis, winner);
  call.yield(reshape(cast(found, DType::I64), reducedShape(call, {axis})));
}

/// The results are always sorted.
void topK(Call& call) {
  const Value x = call.input(0);
  const size_t axis = axisIn(x->rank(), call.integer("axis", -1));
  const Extents count = call.extents("k", 1);
  if (count.size() != 1)
    fail("expected one number for k, but there are {}", count.size());
  const Op combiner = call.integer("largest", 1) != 0 ? Op::Max : Op::Min;
  const Value positions = topPositions(combiner, x, axis, count.front());
  call.yield(gather(x, positions, axis));
  call.yield(cast(positions, DType::I64));
}

/// Before opset 13, all axes from `axis` on count as one.
void hardmax(Call& call) {
  const Value x = call.input(0, Use::Fixed);
  const bool isOld = call.opset() < 13;
  const size_t axis = axisIn(x->rank(), call.integer("axis", isOld ? 1 : -1));
  const Value rows =
      isOld ? regrouped(x, axis, x->rank(), {productOf(extentsFrom(x->shape, axis))}) : x;
  const Value isWinner = equal(argExtremum(Op::Max, rows, axis), positionsAlong(rows, axis));
  call.yield(reshape(cast(isWinner, x->dtype), x->shape));
}

template <Op kCombiner>
void running(Call& call) {
  const Value x = call.input(0);
  const size_t axis = axisIn(x->rank(), wholeNumber(call.knownScalar(1)));
  call.yield(cumulative(kCombiner, x, axis,
                        {.exclusive = call.flag("exclusive"), .reverse = call.flag("reverse")}));
}

void einsumNode(Call& call) {
  call.yield(einsum(call.text("equation", ""), call.inputs(Use::Weight)));
}

constexpr std::string_view kReduction = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kPosition = "axis keepdims select_last_index";

// clang-format off
constexpr std::array kOperators = std::to_array<Operator>({
    {"ArgMax", position<Op::Max>, kPosition},
    {"ArgMin", position<Op::Min>, kPosition},
    {"CumProd", running<Op::Mul>, "exclusive reverse"},
    {"CumSum", running<Op::Add>, "exclusive reverse"},
    {"Einsum", einsumNode, "equation"},
    {"Hardmax", hardmax, "axis"},
    {"ReduceL1", [](Call& call) { reduction(call, l1Norm, 0); }, kReduction},
    {"ReduceL2", [](Call& call) { reduction(call, inFloats<l2Norm>, 0); }, kReduction},
    {"ReduceLogSum", [](Call& call) { reduction(call, inFloats<logOfSum>, -kInfinity); }, kReduction},
    {"ReduceLogSumExp", [](Call& call) { reduction(call, inFloats<logSumExp>, -kInfinity); },
     kReduction},
    {"ReduceMax", [](Call& call) { reduction(call, extremum<Op::Max>, -kInfinity); }, kReduction},
    {"ReduceMean", [](Call& call) { reduction(call, mean, 0); }, kReduction},
    {"ReduceMin", [](Call& call) { reduction(call, extremum<Op::Min>, kInfinity); }, kReduction},
    {"ReduceProd", [](Call& call) { reduction(call, product, 1); }, kReduction},
    {"ReduceSum", [](Call& call) { reduction(call, sumAxes, 0); }, kReduction},
    {"ReduceSumSquare", [](Call& call) { reduction(call, sumOfSquares, 0); }, kReduction},
    {"TopK", topK, "axis k largest sorted", 2},
});
// clang-format on

} // namespace

std::span<const Operator> reductionOperators() {
  return kOperators;
}

} // namespace nnc::onnx
