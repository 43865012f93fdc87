// Operators that pick or replace elements by index or position.

#include "frontend/layers/indexing.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/grid_sample.h"
#include "frontend/layers/math.h"
#include "frontend/layers/window.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/sample_offsets.h"
#include "graph/lookup.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <array>

namespace nnc::onnx {
namespace {

size_t axisOf(const Call& call, Value x) {
  return axisIn(x->rank(), call.integer("axis", 0));
}

void gatherElementsNode(Call& call) {
  const Value x = call.input(0);
  call.yield(gatherElements(x, call.input(1), axisOf(call, x)));
}

void gatherPointsNode(Call& call) {
  const Value x = call.input(0);
  const Value points = call.input(1);
  const size_t shared = axisIn(x->rank(), call.integer("batch_dims", 0));
  const Value within =
      shared == 0 && isBatched(x->shape) ? pointsWithinSample(points, call.folder()) : Value();
  call.yield(within ? gatherPoints(x, within, 1) : gatherPoints(x, points, shared));
}

/// Absent if updates replace.
std::optional<Op> combinerOf(const Call& call) {
  return opNamed(call.text("reduction", "none"));
}

void scatterNode(Call& call) {
  if (isEmpty(call.shape(2)))
    return call.forward(0);
  const Value x = call.input(0, Use::Fixed);
  const Value indices = call.input(1);
  call.yield(scatterElements(x, indices, call.input(2), axisOf(call, x), combinerOf(call)));
}

void scatterPointsNode(Call& call) {
  if (isEmpty(call.shape(2)))
    return call.forward(0);
  const Value x = call.input(0, Use::Fixed);
  const Value points = call.input(1);
  call.yield(scatterPoints(x, points, call.input(2), combinerOf(call)));
}

/// A vector with one element for each position along `axis` of `x`, in a shape that broadcasts.
Value alongAxis(Value vector, Value x, size_t axis) {
  return reshape(conformed(vector, {x->shape[axis]}), shapeAlong(x->rank(), axis, x->shape[axis]));
}

/// Writes a run of steps into each sample's cache.
void tensorScatter(Call& call) {
  const Value cache = call.input(0, Use::Fixed);
  const size_t axis = axisIn(cache->rank(), call.integer("axis", -2));
  const Extent& room = cache->shape[axis];
  Shape shape = cache->shape;
  shape[axis] = call.shape(1).size() == shape.size() ? call.shape(1)[axis] : room;
  const Value update = conformed(call.input(1), shape);
  if (!requireAtMost(call.graph(), shape[axis], room))
    fail("an update of shape {} does not fit {}", toString(shape), toString(cache->shape));

  Value step = positionsAlong(cache, axis, DType::I64);
  if (call.hasInput(2)) {
    const Value start = alongAxis(call.input(2), cache, 0);
    step = call.text("mode", "linear") == "circular"
               ? floorMod(step - start, sizeLike(step, room))
               : step - cast(checkedIndices(start, room - shape[axis] + 1), DType::I64);
  }
  const Value isWritten = minimum(less(-1, step), less(step, sizeLike(step, shape[axis])));
  call.yield(select(isWritten, gather(update, step, axis), cache));
}

void reverseSequence(Call& call) {
  const Value x = call.input(0);
  const size_t time = axisIn(x->rank(), call.integer("time_axis", 0));
  const size_t batch = axisIn(x->rank(), call.integer("batch_axis", 1));
  const Value length = checkedIndices(alongAxis(call.input(1), x, batch), x->shape[time] + 1);
  const Value step = positionsAlong(x, time);
  call.yield(gather(x, select(less(step, length), length - 1 - step, step), time));
}

void oneHotNode(Call& call) {
  const Value indices = cast(call.input(0, Use::Fixed), DType::I64);
  const size_t axis = axisIn(indices->rank() + 1, call.integer("axis", -1));
  const Extents depth = isFloat(call.type(1))
                            ? Extents{wholeNumber(convertedTo(DType::I64, call.knownScalar(1)))}
                            : call.extents(1);
  const Value values = call.input(2, Use::Setting);
  if (depth.size() != 1 || values->shape != Shape{2})
    fail("expected one depth and two values, but their shapes are {} and {}",
         toString(call.shape(1)), toString(values->shape));
  const Value isHot = oneHot(countedFromStart(indices, depth[0]), axis, depth[0]);
  Tensor result(select(isHot, slice(values, 0, 1, 1), slice(values, 0, 0, 1)));
  result.type = call.type(2);
  call.yield(result);
}

void triangle(Call& call) {
  const Value diagonal = call.optionalInput(1);
  if (isEmpty(call.shape(0)))
    return call.forward(0);
  const Value x = call.input(0);
  const Value own = cast(diagonalNumbers(x), DType::I64);
  const Value edge = diagonal ? reshape(diagonal, {}) : scalarLike(own, 0);
  call.yield(select(call.integer("upper", 1) != 0 ? less(own, edge) : less(edge, own), 0, x));
}

void gridSampleNode(Call& call) {
  GridSampling sampling{.alignCorners = call.flag("align_corners")};
  if (const std::string mode = call.text("mode", "linear"); !mode.ends_with("linear"))
    sampling.interpolation = mode == "nearest" ? GridSampling::Interpolation::Nearest
                                               : GridSampling::Interpolation::Cubic;
  if (const std::string padding = call.text("padding_mode", "zeros"); padding != "zeros")
    sampling.outside =
        padding == "border" ? GridSampling::Outside::Border : GridSampling::Outside::Reflection;
  const Value x = call.input(0);
  call.yield(gridSample(x, call.input(1, Use::Fixed), sampling));
}

void affineGridNode(Call& call) {
  const Value matrices = call.input(0);
  call.yield(affineGrid(matrices, spaceOf(call.extents(1)), call.flag("align_corners")));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"AffineGrid", affineGridNode, "align_corners"},
    {"GatherElements", gatherElementsNode, "axis"},
    {"GatherND", gatherPointsNode, "batch_dims"},
    {"GridSample", gridSampleNode,
     "align_corners mode=nearest|linear|bilinear|cubic|bicubic "
     "padding_mode=zeros|border|reflection"},
    {"OneHot", oneHotNode, "axis"},
    {"ReverseSequence", reverseSequence, "batch_axis time_axis"},
    {"Scatter", scatterNode, "axis"},
    {"ScatterElements", scatterNode, "axis reduction=none|add|mul|max|min"},
    {"ScatterND", scatterPointsNode, "reduction=none|add|mul|max|min"},
    {"TensorScatter", tensorScatter, "axis mode=linear|circular"},
    {"Trilu", triangle, "upper"},
});

} // namespace

std::span<const Operator> indexingOperators() {
  return kOperators;
}

} // namespace nnc::onnx
