#include "frontend/layers/window.h"

#include "graph/build.h"
#include "support/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace nnc {
namespace {

/// Keeps all index arithmetic far from overflow.
constexpr int64_t kMaxWindowSize = int64_t{1} << 24;

void checkRange(std::string_view what, int64_t value, int64_t least) {
  if (value < least || value > kMaxWindowSize)
    fail("the {} must be between {} and {}, but is {}", what, least, kMaxWindowSize, value);
}

[[noreturn]] void failToFit(const Shape& input, const Window& window) {
  Shape reach;
  Shape padded = spaceOf(input);
  for (size_t i = 0; i < window.size(); ++i) {
    reach.emplace_back(window[i].reach());
    padded[i] = padded[i] + window[i].pad.before + window[i].pad.after;
  }
  const auto spell = [](const Shape& size) {
    std::vector<std::string> extents;
    for (const Extent& extent : size)
      extents.push_back(toString(extent));
    return fmt::format("{}{}", fmt::join(extents, isFixed(size) ? "x" : " x "),
                       size.size() == 1 ? "-long" : "");
  };
  fail("a {} kernel{} does not fit the {} input {}{}", spell(kernelOf(window)),
       reach == kernelOf(window) ? "" : ", dilated to " + spell(reach) + ",", spell(spaceOf(input)),
       toString(input), padded == spaceOf(input) ? "" : ", padded to " + spell(padded));
}

} // namespace

Shape spaceOf(const Shape& shape) {
  if (shape.size() <= kFirstSpatialAxis)
    fail("expected an input of shape [batch, channels, space...], but it is {}", toString(shape));
  return {shape.begin() + kFirstSpatialAxis, shape.end()};
}

int64_t channelsOf(Value x) {
  if (x->rank() < 2)
    fail("expected an input of shape [batch, channels, ...], but it is {}", toString(x->shape));
  if (!x->shape[1].isFixed())
    fail("this layer needs a fixed number of channels, but the input is {}", toString(x->shape));
  return x->shape[1].fixed();
}

Shape kernelOf(const Window& window) {
  Shape kernel;
  for (const WindowAxis& axis : window)
    kernel.emplace_back(axis.kernel);
  return kernel;
}

void checkWindow(const Shape& input, const Window& window) {
  if (window.size() != spaceOf(input).size())
    fail("a window over {} axes cannot slide over {}", window.size(), toString(input));
  for (const WindowAxis& axis : window) {
    checkRange("kernel size", axis.kernel, 1);
    checkRange("stride", axis.stride, 1);
    checkRange("dilation", axis.dilation, 1);
    for (const Extent& amount : {axis.pad.before, axis.pad.after})
      if (amount.isFixed())
        checkRange("padding", amount.fixed(), -kMaxWindowSize);
  }
}

Shape windowCounts(const Shape& input, const Window& window, Rounding rounding) {
  checkWindow(input, window);
  Shape counts;
  for (const WindowAxis& axis : window) {
    const Extent end = axis.pad.before + input[kFirstSpatialAxis + counts.size()];
    const Extent room = end + axis.pad.after - axis.reach();
    const Extent lastStart = rounding == Rounding::Up ? minOf(room + axis.stride, end) - 1 : room;
    const Extent moves = floorDiv(lastStart, axis.stride);
    if (isAlwaysAtMost(moves, -1))
      failToFit(input, window);
    counts.push_back(moves + 1);
  }
  return counts;
}

Padding samePadding(const Extent& extent, const WindowAxis& axis, bool oddBefore) {
  checkWindow({1, 1, extent}, {axis});
  const auto totalFor = [&](const Extent& length) {
    return maxOf((ceilDiv(length, axis.stride) - 1) * axis.stride + axis.reach() - length, 0);
  };
  const auto beforeFor = [&](const Extent& length) {
    return floorDiv(totalFor(length) + (oddBefore ? 1 : 0), 2);
  };
  if (totalFor(extent).isFixed())
    return {beforeFor(extent), totalFor(extent) - beforeFor(extent)};
  // An extent of 1 needs the most padding, and one of a stride the least. Giving every extent the
  // most adds no window, and keeps their number a plain quotient.
  const Extent before = beforeFor(1) == beforeFor(axis.stride) ? beforeFor(1) : beforeFor(extent);
  return {before, totalFor(1) - before};
}

std::pair<Value, Window> withFixedPadding(Value x, Window window, double fill) {
  size_t at = kFirstSpatialAxis;
  for (WindowAxis& axis : window) {
    if (!axis.pad.before.isFixed()) {
      const auto [before, after] = std::exchange(axis.pad, {});
      x = slice(x, at, 0 - before, before + x->shape[at] + after, fill);
    }
    ++at;
  }
  return {x, window};
}

IndexMap windowIndices(const Window& window, size_t firstPosition, size_t firstTap) {
  IndexMap map;
  for (size_t i = 0; i < window.size(); ++i)
    map.push_back(
        window[i].index(Affine::variable(firstPosition + i), Affine::variable(firstTap + i)));
  return map;
}

} // namespace nnc
