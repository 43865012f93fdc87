#include "frontend/net/layer_arguments.h"

#include <algorithm>

namespace nnc::net {
namespace {

std::vector<Given> perSpatialAxis(const Given& given, Value x) {
  const size_t count = spaceOf(x->shape).size();
  std::vector<Given> items = given.is<List>() ? given.items() : std::vector(count, given);
  if (items.size() != count)
    given.failExpecting(fmt::format("one number, or a list of {} for the spatial axes of {}", count,
                                    toString(x->shape)));
  return items;
}

} // namespace

double nonNegative(const Given& given) {
  if (given.number() < 0)
    given.failExpecting("at least 0");
  return given.number();
}

double fraction(const Given& given) {
  if (given.number() < 0 || given.number() > 1)
    given.failExpecting("between 0 and 1");
  return given.number();
}

std::vector<double> channelValues(const Given& given, Value x) {
  const int64_t channels = channelsOf(x);
  const Numbers literal = given.literal();
  if (literal.values.size() != 1 && literal.shape != Shape{channels})
    given.failExpecting(fmt::format("one number, or a list of {} for the channels of {}", channels,
                                    toString(x->shape)));
  return literal.values;
}

int64_t featuresOf(Value x) {
  if (x->rank() == 0 || x->shape.back() == kBatch)
    fail("expected an input of shape [batch, ..., features], but it is {}", toString(x->shape));
  if (!x->shape.back().isFixed())
    fail("this layer needs a fixed number of features along the last axis, but the input is {}",
         toString(x->shape));
  return x->shape.back().fixed();
}

size_t axisOf(const Given& given, Value x, std::string_view action) {
  const int64_t rank = std::ssize(x->shape);
  const int64_t axis = given.integer() + (given.integer() < 0 ? rank : 0);
  if (axis < 0 || axis >= rank)
    failAt(given.span, "{} has no axis {}", toString(x->shape), given.integer());
  if (x->shape[axis] == kBatch)
    failAt(given.span, "cannot {} the batch axis of {}", action, toString(x->shape));
  return axis;
}

Axes reducedAxes(const Given& given, Value x) {
  Axes axes;
  for (const Given& item : given.is<List>() ? given.items() : std::vector{given}) {
    axes.push_back(axisOf(item, x, "reduce"));
    if (std::ranges::count(axes, axes.back()) > 1)
      failAt(given.span, "axis {} appears twice", axes.back());
  }
  std::ranges::sort(axes);
  return axes;
}

Dims spatialSizes(const Given& given, Value x, int64_t least) {
  Dims sizes;
  for (const Given& item : perSpatialAxis(given, x))
    sizes.push_back(item.atLeast(least));
  return sizes;
}

std::vector<Padding> paddingOf(const Given& given, Value x, int64_t least) {
  std::vector<Padding> padding;
  for (const Given& item : perSpatialAxis(given, x)) {
    const std::vector<Given> sides = item.is<List>() ? item.items() : std::vector(2, item);
    if (sides.size() != 2)
      item.failExpecting("a pair [before, after] for each axis");
    padding.push_back({sides[0].atLeast(least), sides[1].atLeast(least)});
  }
  return padding;
}

Window windowOf(const Invocation& call) {
  const Value x = call.input();
  const Dims kernel = spatialSizes(call["kernel"], x, 1);
  const Dims stride = spatialSizes(call["stride"], x, 1);
  const Dims dilation = spatialSizes(call["dilation"], x, 1);
  const bool same = call["pad"].isWord("same");
  Window window;
  for (size_t i = 0; i < kernel.size(); ++i) {
    WindowAxis axis{kernel[i], stride[i], dilation[i]};
    axis.pad = same ? samePadding(spaceOf(x->shape)[i], axis) : paddingOf(call["pad"], x, 0)[i];
    window.push_back(axis);
  }
  return window;
}

} // namespace nnc::net
