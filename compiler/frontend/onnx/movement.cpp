// Operators that move elements without computing.

#include "frontend/layers/axes.h"
#include "frontend/layers/math.h"
#include "frontend/layers/shape.h"
#include "frontend/onnx/operators.h"
#include "graph/access.h"
#include "graph/sizes.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <limits>

namespace nnc::onnx {
namespace {

/// Exporters write an open end as any number from this up, which no axis that varies reaches.
constexpr int64_t kEndless = 1'000'000'000;

/// Yields what `move` makes of the first input, unless `shape` has no elements.
void yieldMoved(Call& call, const Shape& shape, const std::function<Value(Value)>& move) {
  if (isEmpty(shape))
    return call.yield(Tensor(shape, call.type(0)));
  call.yield(move(call.input(0)));
}

void yieldReshaped(Call& call, const Shape& shape) {
  if (isEmpty(call.shape(0)) != isEmpty(shape))
    fail("cannot reshape {} to {}", toString(call.shape(0)), toString(shape));
  yieldMoved(call, shape, [&](Value x) { return reshape(x, shape); });
}

/// The extent that, with `others`, holds all elements of `shape`.
Extent remainingExtent(const Shape& shape, const Shape& others) {
  Extent rest = productOf(shape);
  Extent divisor = 1;
  for (const Extent& other : others) {
    const std::optional<Extent> quotient = exactQuotient(rest, other);
    if (quotient)
      rest = *quotient;
    else
      divisor = divisor * other;
  }
  if (divisor == 1)
    return rest;
  if (divisor == 0 || (divisor.isFixed() && (rest.isFixed() || rest.sizes() == kBatch.sizes())))
    fail("cannot reshape {} into parts of {} elements", toString(shape),
         toString(productOf(others)));
  return floorDiv(rest, divisor.fixed());
}

void reshapeNode(Call& call) {
  const Shape old = call.shape(0);
  Extents extents = call.extents(1);
  for (size_t axis = 0; axis < std::min(extents.size(), old.size()); ++axis)
    if (extents[axis] == 0 && !call.flag("allowzero"))
      extents[axis] = old[axis];
  if (const auto open = std::ranges::find(extents, Extent(-1)); open != extents.end()) {
    *open = 1;
    *open = remainingExtent(old, checkedShape(extents));
  }
  yieldReshaped(call, checkedShape(extents));
}

void flattenNode(Call& call) {
  const Shape old = call.shape(0);
  const int64_t axis = call.integer("axis", 1);
  const size_t split = axis == std::ssize(old) ? old.size() : axisIn(old.size(), axis);
  yieldReshaped(call,
                {productOf(extentsBetween(old, 0, split)), productOf(extentsFrom(old, split))});
}

/// Without axes, it keeps those that vary.
void squeeze(Call& call) {
  const Shape old = call.shape(0);
  const Axes axes = axesIn(old.size(), call.list("axes", 1));
  Shape kept;
  for (size_t axis = 0; axis < old.size(); ++axis) {
    if (axes.empty() ? old[axis] != 1 : std::ranges::count(axes, axis) == 0)
      kept.push_back(old[axis]);
    else if (!requireEqual(call.graph(), old[axis], 1))
      fail("cannot drop axis {} of {}, whose length is {}", axis, toString(old), old[axis].fixed());
  }
  yieldReshaped(call, kept);
}

void unsqueeze(Call& call) {
  Shape shape = call.shape(0);
  const Integers added = call.list("axes", 1);
  checkRank(shape.size() + added.size());
  Axes axes = axesIn(shape.size() + added.size(), added);
  std::ranges::sort(axes);
  for (const size_t axis : axes)
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  yieldReshaped(call, shape);
}

void transpose(Call& call) {
  const size_t rank = call.shape(0).size();
  Axes order = allAxes(rank);
  std::ranges::reverse(order);
  if (call.attribute("perm"))
    std::ranges::copy(call.integers("perm", rank, {}), order.begin());
  if (!std::ranges::is_permutation(order, allAxes(rank)))
    fail("the order of axes must name each of the {} axes once", rank);
  yieldMoved(call, pick(call.shape(0), order),
             [&](Value x) { return std::ranges::is_sorted(order) ? x : permute(x, order); });
}

void concatNode(Call& call) {
  const size_t axis = axisIn(call.shape(0).size(), call.integer("axis"));
  std::vector<Value> parts;
  for (size_t index = 0; index < call.inputCount(); ++index)
    if (!isEmpty(call.shape(index)))
      parts.push_back(call.input(index));
  if (parts.empty())
    return call.forward(0);
  call.yield(concat(parts, axis));
}

void split(Call& call) {
  Shape shape = call.shape(0);
  const size_t axis = axisIn(shape.size(), call.integer("axis", 0));
  const Extent extent = shape[axis];
  const auto parts = static_cast<int64_t>(call.outputCount());
  Extents sizes = call.extents("split", 1);
  if (sizes.empty()) {
    const Extent size = ceilDiv(extent, parts);
    // A part that varies is never empty, so there only the last can be shorter.
    const auto startOf = [&](int64_t part) {
      return extent.isFixed() ? minOf(size * part, extent) : size * part;
    };
    for (int64_t part = 1; part <= parts; ++part)
      sizes.push_back((part == parts ? extent : startOf(part)) - startOf(part - 1));
  }
  if (std::ssize(sizes) != parts || call.integer("num_outputs", parts) != parts)
    fail("the number of parts differs from the {} outputs", parts);
  Extent start = 0;
  for (const Extent& size : sizes) {
    shape[axis] = size;
    yieldMoved(call, checkedShape(shape), [&](Value x) { return slice(x, axis, start, size); });
    start = start + size;
  }
  if (!requireEqual(call.graph(), start, extent))
    fail("the parts {} do not add up to {}", toString(sizes), toString(extent));
}

struct Stride {
  Extent first;
  Extent count;
};

/// Python's `[start:end:step]` of an axis. A count that varies is right only where it is positive.
Stride strideOf(const Extent& extent, const Extent& start, const Extent& end, int64_t step,
                SizeArithmetic& sizes) {
  sizes.assumeAxis(extent);
  const int64_t endless = extent.isFixed() ? extent.fixed() : kEndless - 1;
  const auto position = [&](const Extent& index) {
    if (index.isFixed() && (index.fixed() > endless || index.fixed() < -endless))
      return index.fixed() > 0 ? extent : -1;
    return index + extent * sizes.less(index, 0);
  };
  Extent first = sizes.max(position(start), 0);
  Extent distance = sizes.min(position(end), extent) - first;
  if (step < 0) {
    first = sizes.min(first, extent - 1);
    distance = first - sizes.max(position(end), -1);
  }
  const Extent count = ceilDiv(distance, std::abs(step));
  return {first, isAlwaysAtMost(count, 0) ? 0 : count};
}

void sliceNode(Call& call) {
  Shape shape = call.shape(0);
  const Extents starts = call.extents("starts", 1);
  const Extents ends = call.extents("ends", 2);
  Axes axes = axesIn(shape.size(), call.list("axes", 3));
  if (axes.empty())
    axes = allAxes(std::min(starts.size(), shape.size()));
  Integers steps(starts.size(), 1);
  if (call.hasInput(4)) {
    Elements given = call.known(4);
    for (Number& step : given)
      step = std::clamp<Number>(step, -kMaxElements, kMaxElements);
    steps = wholeNumbers(given);
  }
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    fail("starts, ends, axes and steps must have the same length");
  Extents firsts;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0)
      fail("a slice cannot have a step of 0");
    const auto [first, count] =
        strideOf(shape[axes[i]], starts[i], ends[i], steps[i], call.folder().arithmetic());
    firsts.push_back(first);
    shape[axes[i]] = count;
  }
  yieldMoved(call, shape, [&](Value x) {
    for (size_t i = 0; i < axes.size(); ++i)
      x = stridedSlice(x, axes[i], firsts[i], shape[axes[i]], shape[axes[i]] == 1 ? 1 : steps[i]);
    return x;
  });
}

void expand(Call& call) {
  const Shape wanted = checkedShape(call.extents(1));
  const Shape shape = broadcastShapes(call.shape(0), wanted);
  // The model's own extents must agree with the result's as much as the input's do.
  for (size_t axis = 0; axis < wanted.size(); ++axis)
    if (wanted[axis] != 1)
      requireEqual(call.graph(), wanted[axis], shape[shape.size() - wanted.size() + axis]);
  yieldMoved(call, shape, [&](Value x) { return broadcastTo(x, shape); });
}

void tile(Call& call) {
  Shape merged = call.shape(0);
  const Shape repeats = checkedShape(call.extents(1));
  if (repeats.size() != merged.size())
    fail("{} repeats do not fit a tensor with {} axes", repeats.size(), merged.size());
  Shape copies;
  IndexMap map;
  for (size_t axis = 0; axis < merged.size(); ++axis) {
    if (repeats[axis] != 1)
      copies.push_back(repeats[axis]);
    map.push_back(Affine::variable(copies.size()));
    copies.push_back(merged[axis]);
    merged[axis] = merged[axis] * repeats[axis];
  }
  yieldMoved(call, merged, [&](Value x) {
    return x->shape == merged ? x : reshape(view(x, copies, map), merged);
  });
}

/// The elements that stand in for `indices`, which may lie outside an axis of `extent` elements.
Value borderIndices(std::string_view mode, Value indices, const Extent& extent) {
  if (mode == "edge")
    return minimum(maximum(indices, 0), sizeLike(indices, extent - 1));
  if (mode == "wrap")
    return floorMod(indices, sizeLike(indices, extent));
  const Value period = sizeLike(indices, maxOf(2 * (extent - 1), 1));
  return minimum(floorMod(indices, period), floorMod(-indices, period));
}

Value paddedWithBorder(Call& call, Value x, size_t axis, const Padding& padding) {
  const auto& [before, after] = padding;
  if (before == 0 && after == 0)
    return x;
  const SizeArithmetic& sizes = call.folder().arithmetic();
  // Negative amounts crop first.
  const Extent start = sizes.max(before * -1, 0);
  const Extent kept = x->shape[axis] - start + sizes.min(after, 0);
  if (!requireAtMost(call.graph(), 1, kept))
    fail("nothing is left of an axis of {} elements", toString(x->shape[axis]));
  const Value places = iota(call.graph(), {x->shape[axis] + before + after}, 0, DType::I32);
  const Value indices =
      borderIndices(call.text("mode", ""), places - sizeLike(places, before + start), kept);
  return call.taken(x, axis, indices + sizeLike(places, start));
}

void padNode(Call& call) {
  Value x = call.input(0);
  const Extents pads = call.extents("pads", 1);
  const Axes axes =
      call.hasInput(3) ? axesIn(x->rank(), call.knownIntegers(3)) : allAxes(x->rank());
  if (pads.size() != 2 * axes.size())
    fail("{} axes need {} pads, not {}", axes.size(), 2 * axes.size(), pads.size());
  std::vector<Padding> padding(x->rank());
  for (size_t i = 0; i < axes.size(); ++i)
    padding[axes[i]] = {pads[i], pads[i + axes.size()]};
  const bool hasValue = call.hasInput(2) && !isEmpty(call.shape(2));
  if (call.text("mode", "constant") != "constant") {
    for (const size_t axis : axes)
      x = paddedWithBorder(call, x, axis, padding[axis]);
    return call.yield(x);
  }
  // A fill is a double, which does not hold every integer.
  if (!hasValue || (call.isKnown(2) && call.known(2)[0] == call.knownScalar(2)))
    return call.yield(pad(x, padding, hasValue ? call.knownScalar(2) : call.number("value", 0)));
  const Value inside = pad(broadcastTo(scalarLike(x, 1), x->shape), padding);
  call.yield(select(inside, pad(x, padding), reshape(call.input(2, Use::Setting), {})));
}

void centerCropPad(Call& call) {
  Value x = call.input(0);
  const Shape wanted = checkedShape(call.extents(1));
  const Axes axes =
      call.attribute("axes") ? axesIn(x->rank(), call.integers("axes")) : allAxes(x->rank());
  if (wanted.size() != axes.size())
    fail("{} sizes do not fit {} axes", wanted.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Extent excess = x->shape[axes[i]] - wanted[i];
    const Extent cropped = call.folder().arithmetic().max(excess, 0);
    x = slice(x, axes[i], floorDiv(cropped, 2) - floorDiv(cropped - excess, 2), wanted[i]);
  }
  call.yield(x);
}

struct Blocks {
  int64_t size;
  Extent samples;
  int64_t channels;
  Extent height, width;
};

Blocks blocksOf(const Call& call, const Shape& shape) {
  const int64_t size = call.integer("blocksize");
  if (shape.size() != 4 || size < 1)
    fail("cannot move blocks of size {} in {}", size, toString(shape));
  return {size, shape[0], shape[1].fixed(), shape[2], shape[3]};
}

Value depthToSpace(Value x, const Call& call) {
  const auto [size, samples, channels, height, width] = blocksOf(call, x->shape);
  const int64_t kept = channels / size / size;
  if (kept * size * size != channels)
    fail("{} channels do not divide into {}x{} blocks", channels, size, size);
  const IndexMap v = variables(6);
  const Affine inBlock = v[3] * size + v[5];
  const Affine channel =
      call.text("mode", "DCR") == "DCR" ? inBlock * kept + v[1] : v[1] * (size * size) + inBlock;
  const Value blocks =
      view(x, {samples, kept, height, size, width, size}, {v[0], channel, v[2], v[4]});
  return reshape(blocks, {samples, kept, height * size, width * size});
}

Value spaceToDepth(Value x, const Call& call) {
  const auto [size, samples, channels, height, width] = blocksOf(call, x->shape);
  const Extent rows = floorDiv(height, size);
  const Extent columns = floorDiv(width, size);
  if (!requireEqual(call.graph(), rows * size, height) ||
      !requireEqual(call.graph(), columns * size, width))
    fail("{0}x{1} pixels do not divide into {2}x{2} blocks", toString(height), toString(width),
         size);
  const IndexMap v = variables(6);
  Value blocks = view(x, {samples, size, size, channels, rows, columns},
                      {v[0], v[3], v[4] * size + v[1], v[5] * size + v[2]});
  if (call.text("mode", "DCR") == "CRD")
    blocks = permute(blocks, {0, 3, 1, 2, 4, 5});
  return reshape(blocks, {samples, Extent(channels) * size * size, rows, columns});
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"CenterCropPad", centerCropPad, "axes"},
    {"Concat", concatNode, "axis"},
    {"DepthToSpace", unary<depthToSpace>, "blocksize mode=DCR|CRD"},
    {"Expand", expand},
    {"Flatten", flattenNode, "axis"},
    {"Identity", [](Call& call) { call.forward(0); }},
    {"Pad", padNode, "mode=constant|edge|reflect|wrap pads value"},
    {"Reshape", reshapeNode, "allowzero"},
    {"Slice", sliceNode, "starts ends axes"},
    {"SpaceToDepth", unary<spaceToDepth>, "blocksize mode=DCR|CRD"},
    {"Split", split, "axis split num_outputs", std::numeric_limits<size_t>::max()},
    {"Squeeze", squeeze, "axes"},
    {"Tile", tile},
    {"Transpose", transpose, "perm"},
    {"Unsqueeze", unsqueeze, "axes"},
});

} // namespace

std::span<const Operator> movementOperators() {
  return kOperators;
}

} // namespace nnc::onnx
