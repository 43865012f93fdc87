// Guessing the window of a convolution or pool.

#include "export/layers.h"
#include "export/matching.h"
#include "frontend/layers/convolution.h"
#include "frontend/layers/pooling.h"
#include "graph/access.h"
#include "graph/build.h"

#include <algorithm>
#include <array>

namespace nnc::exporting {
namespace {

constexpr size_t kMostSpatialAxes = 3;

bool isImage(Value x) {
  return x->rank() > kFirstSpatialAxis && x->rank() <= kFirstSpatialAxis + kMostSpatialAxes &&
         x->shape[1].isFixed() && x->dtype == DType::F32;
}

/// A guess that holds for all sizes can be made at any. These leave room for most windows.
Sizes someSizes(const Graph& graph) {
  constexpr int64_t kLength = 4096;
  Sizes sizes = graph.sizes.withBatch(1);
  for (Sizes::Size& size : sizes.others)
    size.value = kLength;
  return sizes;
}

/// The padding after the input is not in an index map. It follows from the number of windows.
std::optional<int64_t> paddingAfter(const WindowAxis& axis, const Extent& extent,
                                    const Extent& count, const Sizes& sizes) {
  const Extent room = extent + axis.pad.before - axis.reach();
  const auto fits = [&](int64_t after) { return floorDiv(room + after, axis.stride) + 1 == count; };
  if (fits(axis.pad.before.fixed()))
    return axis.pad.before.fixed();
  const int64_t least = ((count - 1) * axis.stride - room).at(sizes);
  for (int64_t after = std::max<int64_t>(least, 0); after < least + axis.stride; ++after)
    if (fits(after))
      return after;
  return std::nullopt;
}

/// How a Contract or Reduce slides over its first operand, if its last variables are positions and
/// taps.
std::optional<Window> windowOf(Value node) {
  constexpr int64_t kLongestStride = 1 << 16;
  const Value x = node->operands[0];
  const Shape domain = node->domain();
  if (!isImage(x) || !isFixed(node->reduction) || node->rank() < x->rank() ||
      node->reduction.size() + kFirstSpatialAxis < x->rank())
    return std::nullopt;
  Window window;
  for (size_t at = kFirstSpatialAxis; at < x->rank(); ++at) {
    const Affine& index = node->maps[0][at];
    const size_t position = node->rank() - x->rank() + at;
    const size_t tap = domain.size() - x->rank() + at;
    WindowAxis axis{domain[tap].fixed(), index.coefficient(position), index.coefficient(tap),
                    Padding{-index.constant()}};
    if (axis.stride < 1 || axis.stride > kLongestStride || axis.dilation < 1 ||
        index.constant() > 0)
      return std::nullopt;
    const auto after = paddingAfter(axis, x->shape[at], domain[position], someSizes(*x->graph));
    if (!after)
      return std::nullopt;
    axis.pad.after = *after;
    window.push_back(axis);
  }
  return window;
}

std::vector<Attribute> attributesOf(const Window& window) {
  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
  for (const WindowAxis& axis : window) {
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    before.push_back(axis.pad.before.fixed());
    after.push_back(axis.pad.after.fixed());
  }
  std::vector<Attribute> attributes = {{"kernel_shape", fixed(kernelOf(window))},
                                       {"strides", strides},
                                       {"pads", joined(before, after)}};
  if (dilations != Dims(window.size(), 1))
    attributes.push_back({"dilations", dilations});
  return attributes;
}

// A transposed convolution is a contraction for each phase of its strides, and then nodes that
// interleave and crop those. Its window shows in where single elements come from.

Dims indexAt(const IndexMap& map, const Dims& point) {
  Dims index;
  for (const Affine& each : substitute(map, {point.begin(), point.end()}))
    index.push_back(each.constant());
  return index;
}

Dims pointAt(int64_t position, const Dims& dims) {
  Dims point(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; position /= dims[axis])
    point[axis] = position % dims[axis];
  return point;
}

/// Any contraction of the same layer whose elements are moved into `y`.
Value contractionBehind(Value y) {
  if (y->op == Op::Contract)
    return y;
  if (y->op == Op::View || y->op == Op::Reshape || y->op == Op::Concat)
    for (const Value operand : y->operands)
      if (const Value found = operand->origin == y->origin ? contractionBehind(operand) : Value())
        return found;
  return {};
}

/// The contraction that an element of `y` comes from, or null. Moves `point` there.
Value trace(Value y, Dims& point, const Sizes& sizes) {
  while (y->op != Op::Contract) {
    const Dims dims = dimsAt(y->shape, sizes);
    int64_t position = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (point[axis] < 0 || point[axis] >= dims[axis])
        return {};
      position = position * dims[axis] + point[axis];
    }
    size_t operand = 0;
    if (y->op == Op::View) {
      point = indexAt(y->maps[0], point);
    } else if (y->op == Op::Reshape) {
      point = pointAt(position, dimsAt(y->operands[0]->shape, sizes));
    } else if (y->op == Op::Concat) {
      while (point[y->axis] >= y->operands[operand]->shape[y->axis].at(sizes))
        point[y->axis] -= y->operands[operand++]->shape[y->axis].at(sizes);
    } else {
      return {};
    }
    y = y->operands[operand];
  }
  return y;
}

/// Along one axis: the place in the result that each input position and tap add to.
using Places = std::map<std::pair<int64_t, int64_t>, int64_t>;

/// For each spatial axis, from the elements in a corner of `y`.
std::vector<Places> placesIn(Value y) {
  constexpr std::array<int64_t, kMostSpatialAxes> kCornerSides = {2048, 40, 10};
  const Sizes sizes = someSizes(*y->graph);
  Dims corner = dimsAt(spaceOf(y->shape), sizes);
  for (int64_t& side : corner)
    side = std::min(side, kCornerSides[corner.size() - 1]);
  std::vector<Places> places(corner.size());
  for (int64_t element = 0; element < elementCount(corner); ++element) {
    const Dims place = pointAt(element, corner);
    Dims point = joined({0, 0}, place);
    const Value sum = trace(y, point, sizes);
    if (!sum || sum->maps[0].size() < y->rank() || sum->maps[1].size() != y->rank())
      continue;
    for (const int64_t term : {0, 1}) {
      const Dims variables = joined(point, Dims(sum->reduction.size(), term));
      const Dims input = indexAt(sum->maps[0], variables);
      const Dims tap = indexAt(sum->maps[1], variables);
      for (size_t i = 0; i < places.size(); ++i)
        places[i][{input[input.size() - places.size() + i], tap[kFirstSpatialAxis + i]}] = place[i];
    }
  }
  return places;
}

/// Solves `place = stride * position + dilation * tap - padding`.
WindowAxis windowThrough(const Places& places) {
  WindowAxis axis;
  for (const auto& [from, place] : places) {
    if (const auto next = places.find({from.first + 1, from.second}); next != places.end())
      axis.stride = next->second - place;
    if (const auto next = places.find({from.first, from.second + 1}); next != places.end())
      axis.dilation = next->second - place;
  }
  for (const auto& [from, place] : places)
    axis.pad.before = axis.stride * from.first + axis.dilation * from.second - place;
  return axis;
}

/// `y` is `sum` with any factors.
std::optional<Layer> asAveragePool(Value y, Value sum, const Window& window) {
  if (std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.dilation != 1; }))
    return std::nullopt;
  const auto pool = [&](bool countsPadding) {
    return Layer{"AveragePool",
                 {sum->operands[0]},
                 joined(attributesOf(window), {{"count_include_pad", int64_t{countsPadding}}})};
  };
  for (const bool countsPadding : {true, false})
    if (isMadeBy(y, sum->operands, [&](const Arguments& x) {
          return averagePool(x[0], window, Rounding::Down, countsPadding);
        }))
      return pool(countsPadding);
  // Runtimes disagree on what `ceil_mode` divides by, so such a pool keeps its own factors.
  if (!isMadeBy(y, sum->operands,
                [&](const Arguments& x) { return averagePool(x[0], window)->operands[0]; }))
    return std::nullopt;
  Layer sums = pool(/*countsPadding=*/true);
  sums.factor = elementCount(fixed(kernelOf(window)));
  return sums;
}

} // namespace

std::optional<Layer> asConv(Value y) {
  const Value sum = y->op == Op::Reshape ? y->operands[0] : y;
  const std::optional<Window> window = sum->op == Op::Contract ? windowOf(sum) : std::nullopt;
  if (!window || !isImage(sum->operands[1]))
    return std::nullopt;
  const int64_t groups = channelsOf(sum->operands[0]) / channelsOf(sum->operands[1]);
  if (!isMadeBy(y, sum->operands,
                [&](const Arguments& x) { return convolution(x[0], x[1], {}, *window, groups); }))
    return std::nullopt;
  return Layer{"Conv",
               {sum->operands[0], sum->operands[1]},
               joined(attributesOf(*window), {{"group", groups}})};
}

std::optional<Layer> asConvTranspose(Value y) {
  const Value sum = isImage(y) ? contractionBehind(y) : Value();
  if (!sum)
    return std::nullopt;
  const Value weight = sum->operands[1];
  const Value x = sum->operands[0]->rank() > y->rank() ? follow(sum, {0, 0}) : sum->operands[0];
  if (!x || x->rank() != y->rank() || weight->rank() != y->rank() || !isFixed(weight->shape) ||
      weight->shape[0] != x->shape[1] || !isImage(x) || !isImage(weight))
    return std::nullopt;

  Window window;
  for (const Places& places : placesIn(y)) {
    const size_t at = kFirstSpatialAxis + window.size();
    WindowAxis& axis = window.emplace_back(windowThrough(places));
    axis.kernel = weight->shape[at].fixed();
    axis.pad.after =
        (x->shape[at] - 1) * axis.stride + axis.reach() - axis.pad.before - y->shape[at];
    if (axis.pad.before.fixed() < 0 || !axis.pad.after.isFixed() ||
        axis.pad.after.fixed() <= -axis.stride)
      return std::nullopt;
  }
  const int64_t groups = channelsOf(y) / channelsOf(weight);
  if (!isMadeBy(y, {x, weight}, [&](const Arguments& standIns) {
        return transposedConvolution(standIns[0], standIns[1], {}, window, groups);
      }))
    return std::nullopt;

  // Padding is never negative in ONNX, and is best the same on both sides.
  Dims extra;
  for (WindowAxis& axis : window) {
    const int64_t after = axis.pad.after.fixed();
    const int64_t toSymmetry = axis.pad.before.fixed() - after;
    extra.push_back(toSymmetry >= 0 && toSymmetry < axis.stride ? toSymmetry
                                                                : std::max<int64_t>(-after, 0));
    axis.pad.after = after + extra.back();
  }
  return Layer{"ConvTranspose",
               {x, weight},
               joined(attributesOf(window), {{"output_padding", extra}, {"group", groups}})};
}

std::optional<Layer> asPool(Value y) {
  // A mean has a factor for each axis along which windows are clipped, and one for the rest.
  Value sum = y;
  for (size_t factors = 0; sum->op == Op::Mul && factors <= kMostSpatialAxes; ++factors)
    sum = sum->operands[0];
  const std::optional<Window> window = sum->op == Op::Reduce ? windowOf(sum) : std::nullopt;
  const auto padsTooMuch = [](const WindowAxis& axis) {
    return isAlwaysAtMost(axis.kernel, maxOf(axis.pad.before, axis.pad.after));
  };
  if (!window || std::ranges::any_of(*window, padsTooMuch))
    return std::nullopt;
  if (isMadeBy(y, sum->operands, [&](const Arguments& x) { return maxPool(x[0], *window); }))
    return Layer{"MaxPool", {sum->operands[0]}, attributesOf(*window)};
  return asAveragePool(y, sum, *window);
}

} // namespace nnc::exporting
