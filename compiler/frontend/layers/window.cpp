#include "frontend/layers/window.h"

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
    reach.push_back(window[i].reach());
    padded[i] = padded[i] + window[i].pad.before + window[i].pad.after;
  }
  const auto spell = [](const Shape& size) {
    return fmt::format("{}{}", fmt::join(fixed(size), "x"), size.size() == 1 ? "-long" : "");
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

Shape kernelOf(const Window& window) {
  Shape kernel;
  for (const WindowAxis& axis : window)
    kernel.push_back(axis.kernel);
  return kernel;
}

void checkWindow(const Shape& input, const Window& window) {
  if (window.size() != spaceOf(input).size())
    fail("a window over {} axes cannot slide over {}", window.size(), toString(input));
  for (const WindowAxis& axis : window) {
    checkRange("kernel size", axis.kernel, 1);
    checkRange("stride", axis.stride, 1);
    checkRange("dilation", axis.dilation, 1);
    checkRange("padding", axis.pad.before, -kMaxWindowSize);
    checkRange("padding", axis.pad.after, -kMaxWindowSize);
  }
}

Shape windowCounts(const Shape& input, const Window& window, Rounding rounding) {
  checkWindow(input, window);
  Shape counts;
  for (const WindowAxis& axis : window) {
    const Extent end = axis.pad.before + input[kFirstSpatialAxis + counts.size()];
    const Extent room = end + axis.pad.after - axis.reach();
    Extent moves = floorDiv(room, axis.stride);
    if (rounding == Rounding::Up) {
      moves = ceilDiv(room, axis.stride);
      moves = moves - (moves.fixed() * axis.stride >= end.fixed() ? 1 : 0);
    }
    if (isAlwaysAtMost(moves, -1))
      failToFit(input, window);
    counts.push_back(moves + 1);
  }
  return counts;
}

Padding samePadding(int64_t extent, const WindowAxis& axis) {
  checkWindow({1, 1, extent}, {axis});
  const int64_t needed = roundUp(extent, axis.stride) - axis.stride + axis.reach();
  const int64_t total = std::max<int64_t>(needed - extent, 0);
  return {total / 2, total - total / 2};
}

IndexMap windowIndices(const Window& window, size_t firstPosition, size_t firstTap) {
  IndexMap map;
  for (size_t i = 0; i < window.size(); ++i)
    map.push_back(
        window[i].index(Affine::variable(firstPosition + i), Affine::variable(firstTap + i)));
  return map;
}

} // namespace nnc
