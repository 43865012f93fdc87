// Operators that move elements without computing.

#include "frontend/layers/shape.h"
#include "frontend/onnx/operators.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/type_rules.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace nnc::onnx {
namespace {

/// The extent that an axis of `x` must have so that, with `others`, it holds all elements.
Number remainingExtent(const Tensor& x, const Numbers& others) {
  const Form dims = Form::of(others);
  const int64_t total = elementCount(x.shape);
  const int64_t given = elementCount(dims.shape);
  if (given == 0 || total % given != 0)
    fail("cannot reshape {} into parts of {} elements", toString(x.value->shape), given);
  const int64_t extent = total / given;
  return {static_cast<double>(extent), x.batch && !dims.batch};
}

void reshapeNode(Call& call) {
  const Tensor x = call.input(0);
  const Numbers old = x.extents();
  Numbers extents = *call.known(1).numbers;
  for (size_t axis = 0; axis < std::min(extents.size(), old.size()); ++axis)
    if (extents[axis].value == 0 && !call.flag("allowzero"))
      extents[axis] = old[axis];
  if (const auto open = std::ranges::find(extents, Number{-1}); open != extents.end()) {
    *open = {1};
    *open = remainingExtent(x, extents);
  }
  call.yield(reshaped(x, extents));
}

void flattenNode(Call& call) {
  const Tensor x = call.input(0);
  const Numbers old = x.extents();
  const int64_t axis = call.integer("axis", 1);
  const auto split = axis == std::ssize(old) ? axis : static_cast<int64_t>(axisIn(x.rank(), axis));
  const Number columns = remainingExtent(x, {old.begin(), old.begin() + split});
  call.yield(reshaped(x, {remainingExtent(x, {columns}), columns}));
}

void squeeze(Call& call) {
  const Tensor x = call.input(0);
  Axes axes = axesIn(x.rank(), call.list("axes", 1));
  if (axes.empty())
    for (size_t axis = 0; axis < x.rank(); ++axis)
      if (x.extents()[axis] == Number{1})
        axes.push_back(axis);
  call.yield(squeezed(x, axes));
}

void unsqueeze(Call& call) {
  const Tensor x = call.input(0);
  const Numbers added = call.list("axes", 1);
  checkRank(x.rank() + added.size());
  Axes axes = axesIn(x.rank() + added.size(), added);
  std::ranges::sort(axes);
  Numbers extents = x.extents();
  for (const size_t axis : axes)
    extents.insert(extents.begin() + static_cast<ptrdiff_t>(axis), {1});
  call.yield(reshaped(x, extents));
}

void transpose(Call& call) {
  const Tensor x = call.input(0);
  Axes order = allAxes(x.rank());
  std::ranges::reverse(order);
  if (call.attribute("perm"))
    std::ranges::copy(call.integers("perm", x.rank(), {}), order.begin());
  call.yield(transposed(x, order));
}

void concatNode(Call& call) {
  const size_t rank = call.dims(0).rank();
  const size_t axis = axisIn(rank, call.integer("axis"));
  std::vector<Tensor> parts;
  std::vector<Form> crossSections;
  for (size_t index = 0; index < call.inputCount(); ++index) {
    if (call.dims(index).rank() != rank)
      fail("cannot concatenate tensors with {} and {} axes", rank, call.dims(index).rank());
    if (elementCount(call.dims(index).shape) == 0)
      continue;
    parts.push_back(call.input(index));
    crossSections.push_back(strided(parts.back(), axis, 0, 1));
  }
  if (parts.empty())
    return call.forward(0);

  Form dims = broadcastDims(crossSections);
  std::vector<Value> values = aligned(parts);
  const auto batched = std::ranges::find_if(values, [](Value x) { return isBatched(x->shape); });
  const size_t extraAxes = batched == values.end() ? 0 : (*batched)->rank() - rank;
  for (Value& value : values) {
    // With a fixed batch of 1, such a part as a class token has no batch axis yet.
    if (batched != values.end() && !isBatched(value->shape)) {
      Shape shape = joined(Shape(extraAxes), value->shape);
      shape[0] = kBatch;
      value = broadcastTo(value, shape);
    }
  }
  const Value whole = concat(values, axis + extraAxes);
  dims.shape[axis] = whole->shape[axis + extraAxes].fixed();
  call.yield({whole, dims, parts[0].type});
}

void split(Call& call) {
  const Tensor x = call.input(0);
  const size_t axis = axisIn(x.rank(), call.integer("axis", 0));
  const int64_t extent = x.shape[axis];
  const auto parts = static_cast<int64_t>(call.outputCount());
  Integers sizes = integersOf(call.list("split", 1));
  if (sizes.empty())
    for (int64_t i = 0, size = ceilDiv(extent, parts); i < parts; ++i)
      sizes.push_back(std::clamp<int64_t>(extent - i * size, 0, size));
  if (std::ssize(sizes) != parts || call.integer("num_outputs", parts) != parts)
    fail("the number of parts differs from the {} outputs", parts);
  int64_t start = 0;
  for (const int64_t size : sizes) {
    call.yield(strided(x, axis, start, size));
    start += size;
  }
  if (start != extent || std::ranges::min(sizes) < 0)
    fail("the parts {} do not add up to {}", toString(sizes), extent);
}

/// Python's `x[start:end:step]` along `axis`.
Tensor sliced(const Tensor& x, size_t axis, Number start, Number end, int64_t step) {
  if (step == 0)
    fail("a slice cannot have a step of 0");
  const Number extent = x.extents()[axis];
  const bool endless = end.value >= std::numeric_limits<int32_t>::max();
  if (!x.value || (start == Number{0} && (end == extent || endless) && step == 1))
    return x;
  const std::vector<double> bounds = valuesOf({start, end, extent});
  const double size = bounds[2];
  const auto position = [&](double index, double low) {
    return wholeNumber(std::clamp(index < 0 ? index + size : index, low, size - (step < 0)));
  };
  const int64_t first = position(bounds[0], 0);
  const int64_t distance = position(bounds[1], step < 0 ? -1 : 0) - first;
  return strided(x, axis, first, ceilDiv(step < 0 ? -distance : distance, std::abs(step)), step);
}

void sliceNode(Call& call) {
  Tensor x = call.input(0);
  const Numbers starts = call.list("starts", 1);
  const Numbers ends = call.list("ends", 2);
  Axes axes = axesIn(x.rank(), call.list("axes", 3));
  if (axes.empty())
    axes = allAxes(std::min(starts.size(), x.rank()));
  const Integers steps =
      call.hasInput(4) ? integersOf(*call.known(4).numbers) : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    fail("starts, ends, axes and steps must have the same length");
  for (size_t i = 0; i < axes.size(); ++i)
    x = sliced(x, axes[i], starts[i], ends[i], steps[i]);
  call.yield(x);
}

/// PyTorch writes `as_strided` as a Gather from the flattened batch. That mixes no samples if the
/// indices of each stay within it.
Tensor gatheredWithinSamples(const Tensor& x, const Tensor& given, Budget& budget) {
  const int64_t size = x.shape[0];
  if (x.rank() != 1 || x.batch != BatchPlace{0, size})
    failMixingSamples();
  const Integers indices = integersOf(indicesWithinSample(given, size, budget));
  if (std::ranges::min(indices) < 0 || std::ranges::max(indices) >= size)
    failMixingSamples();
  const Tensor samples = reshaped(x, {{1, true}, {static_cast<double>(size)}});
  return {taken(samples, 1, indices).value, given, x.type};
}

void gather(Call& call) {
  const Tensor x = call.input(0);
  const size_t axis = axisIn(x.rank(), call.integer("axis", 0));
  if (const Tensor given = call.setting(1); given.isPosition)
    return call.yield(gatheredWithinSamples(x, given, call.budget()));
  const Tensor given = call.known(1);
  Integers indices = integersOf(*given.numbers);
  for (int64_t& index : indices) {
    if (index < -x.shape[axis] || index >= x.shape[axis])
      fail("the index {} is outside an axis of {} elements", index, x.shape[axis]);
    index = floorMod(index, x.shape[axis]);
  }
  const Tensor result = taken(x, axis, indices);
  Numbers extents = x.extents();
  const Numbers inserted = given.extents();
  extents.insert(extents.erase(extents.begin() + static_cast<ptrdiff_t>(axis)), inserted.begin(),
                 inserted.end());
  call.yield(result.value ? reshaped(result, extents) : result);
}

void tile(Call& call) {
  const Tensor x = call.input(0);
  const Numbers repeats = *call.known(1).numbers;
  if (repeats.size() != x.rank())
    fail("{} repeats do not fit a tensor with {} axes", repeats.size(), x.rank());
  Numbers apart;
  Numbers copies;
  Numbers merged = x.extents();
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    apart.insert(apart.end(), {{1}, merged[axis]});
    copies.insert(copies.end(), {repeats[axis], {1}});
    merged[axis].value *= repeats[axis].value;
    merged[axis].perSample |= repeats[axis].perSample;
  }
  call.yield(reshaped(expanded(reshaped(x, apart), Form::of(copies)), merged));
}

/// The element that stands in for `index`, which may lie outside an axis of `extent` elements.
int64_t borderIndex(std::string_view mode, int64_t index, int64_t extent) {
  if (mode == "edge" || extent == 1)
    return std::clamp<int64_t>(index, 0, extent - 1);
  if (mode == "wrap")
    return floorMod(index, extent);
  const int64_t period = 2 * (extent - 1);
  return std::min(floorMod(index, period), floorMod(-index, period));
}

Tensor paddedWithBorder(const Tensor& x, size_t axis, Padding padding, std::string_view mode,
                        Budget& budget) {
  if (x.shape[axis] + padding.before.fixed() + padding.after.fixed() > kMaxTableSize)
    fail("a padded axis is past the limit of {} elements", kMaxTableSize);
  // Negative amounts crop first.
  const int64_t start = std::max<int64_t>(-padding.before.fixed(), 0);
  const int64_t kept = x.shape[axis] - start + std::min<int64_t>(padding.after.fixed(), 0);
  if (kept < 1)
    fail("nothing is left of an axis of {} elements", x.shape[axis]);
  budget.spend(x.shape[axis] + padding.before.fixed() + padding.after.fixed());
  Integers indices;
  for (int64_t index = -padding.before.fixed(); index < x.shape[axis] + padding.after.fixed();
       ++index)
    indices.push_back(start + borderIndex(mode, index - start, kept));
  return taken(x, axis, indices);
}

Value paddedWithConstant(Call& call, Value x, const std::vector<Padding>& padding) {
  if (!call.hasInput(2) || call.isKnown(2))
    return pad(x, padding, call.hasInput(2) ? call.knownScalar(2) : call.number("value", 0));
  const Value inside = pad(broadcastTo(scalarLike(x, 1), x->shape), padding);
  return select(inside, pad(x, padding), reshape(call.weight(2, Use::Setting), {}));
}

void padNode(Call& call) {
  Tensor x = call.input(0);
  const Integers pads = integersOf(call.list("pads", 1));
  const Axes axes = call.hasInput(3) ? axesIn(x.rank(), *call.known(3).numbers) : allAxes(x.rank());
  if (pads.size() != 2 * axes.size())
    fail("{} axes need {} pads, not {}", axes.size(), 2 * axes.size(), pads.size());
  const std::string mode = call.text("mode", "constant");
  std::vector<Padding> padding(x.value->rank());
  size_t firstPadded = padding.size();
  for (size_t i = 0; i < axes.size(); ++i) {
    const Padding amount{pads[i], pads[i + axes.size()]};
    if (amount.before == 0 && amount.after == 0)
      continue;
    if (mode != "constant") {
      x = paddedWithBorder(x, axes[i], amount, mode, call.budget());
      continue;
    }
    padding[x.valueAxis(axes[i])] = amount;
    firstPadded = std::min(firstPadded, x.valueAxis(axes[i]));
  }
  padding.erase(padding.begin(), padding.begin() + static_cast<ptrdiff_t>(firstPadded));
  call.yield(padding.empty() ? x : x.with(paddedWithConstant(call, x.value, padding)));
}

struct Blocks {
  int64_t size;
  Extent samples;
  int64_t channels, height, width;
};

Blocks blocksOf(const Call& call, const Shape& shape) {
  const int64_t size = call.integer("blocksize");
  if (shape.size() != 4 || size < 1)
    fail("cannot move blocks of size {} in {}", size, toString(shape));
  return {size, shape[0], shape[1].fixed(), shape[2].fixed(), shape[3].fixed()};
}

void depthToSpace(Call& call) {
  const Tensor x = call.input(0);
  const auto [size, samples, channels, height, width] = blocksOf(call, x.samplesFirst()->shape);
  const int64_t kept = channels / size / size;
  if (kept * size * size != channels)
    fail("{} channels do not divide into {}x{} blocks", channels, size, size);
  const IndexMap v = variables(6);
  const Affine inBlock = v[3] * size + v[5];
  const Affine channel =
      call.text("mode", "DCR") == "DCR" ? inBlock * kept + v[1] : v[1] * (size * size) + inBlock;
  const Value blocks =
      view(x.value, {samples, kept, height, size, width, size}, {v[0], channel, v[2], v[4]});
  call.yield(x.with(reshape(blocks, {samples, kept, height * size, width * size})));
}

void spaceToDepth(Call& call) {
  const Tensor x = call.input(0);
  const auto [size, samples, channels, height, width] = blocksOf(call, x.samplesFirst()->shape);
  if (height % size != 0 || width % size != 0)
    fail("{0}x{1} pixels do not divide into {2}x{2} blocks", height, width, size);
  const IndexMap v = variables(6);
  Value blocks = view(x.value, {samples, size, size, channels, height / size, width / size},
                      {v[0], v[3], v[4] * size + v[1], v[5] * size + v[2]});
  if (call.text("mode", "DCR") == "CRD")
    blocks = permute(blocks, {0, 3, 1, 2, 4, 5});
  call.yield(
      x.with(reshape(blocks, {samples, channels * size * size, height / size, width / size})));
}

void expand(Call& call) {
  call.yield(expanded(call.input(0), Form::of(*call.known(1).numbers)));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"Concat", concatNode, "axis"},
    {"DepthToSpace", depthToSpace, "blocksize mode=DCR|CRD"},
    {"Expand", expand},
    {"Flatten", flattenNode, "axis"},
    {"Gather", gather, "axis"},
    {"Identity", [](Call& call) { call.forward(0); }},
    {"Pad", padNode, "mode=constant|edge|reflect|wrap pads value"},
    {"Reshape", reshapeNode, "allowzero"},
    {"Slice", sliceNode, "starts ends axes"},
    {"SpaceToDepth", spaceToDepth, "blocksize mode=DCR|CRD"},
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
