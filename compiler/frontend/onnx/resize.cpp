// Resize and its predecessor Upsample, one axis at a time. Positions and weights are formulas in
// float64, which become tables where they are known when compiling.

#include "frontend/layers/axes.h"
#include "frontend/layers/math.h"
#include "frontend/layers/reduction.h"
#include "frontend/layers/shape.h"
#include "frontend/onnx/operators.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnc::onnx {
namespace {

/// The weights of a longer axis are left to be computed with the model's other constants.
constexpr int64_t kMaxTabledTaps = 1 << 18;

struct Stretch {
  size_t axis;
  Extent from;
  Extent to;
  /// The scale is `times / over`; as a fraction, so that positions on an element come out exact.
  Value times;
  Value over;
  /// Whether that is just `to / from`.
  bool isExact = true;
  /// For tf_crop_and_resize: where the region starts and ends, between 0 and 1.
  Value start, end;
};

Value realSize(Graph& graph, const Extent& extent) {
  return sizeValue(graph, extent, DType::F64);
}

Stretch stretchBetween(Graph& graph, size_t axis, const Extent& from, const Extent& to) {
  return {axis, from, to, realSize(graph, to), realSize(graph, from)};
}

class Resizer {
public:
  explicit Resizer(Call& call)
      : call_(call), mode_(call.text("mode", "nearest")),
        coordinates_(call.text("coordinate_transformation_mode",
                               call.opset() < 11 ? "asymmetric" : "half_pixel")) {}

  bool crops() const { return coordinates_ == "tf_crop_and_resize"; }

  Value resized(Value x, const std::vector<Stretch>& stretches) const {
    const DType type = x->dtype;
    x = isNearest() ? x : asFloat(x);
    Dims factors(x->rank(), 1);
    Value isOutside;
    for (const Stretch& stretch : stretches) {
      if (isAlwaysAtMost(stretch.to, 0))
        fail("cannot resize an axis from {} to {} elements", toString(stretch.from),
             toString(stretch.to));
      if (const std::optional<int64_t> factor = upsamplingOf(stretch)) {
        factors[stretch.axis] = *factor;
        continue;
      }
      const Value positions = positionsOf(stretch);
      x = isNearest() ? call_.taken(x, stretch.axis, nearestIndices(stretch, positions))
                      : interpolated(x, stretch, positions);
      if (!crops())
        continue;
      const Value here = reshape(
          maximum(less(positions, 0), less(sizeLike(positions, stretch.from - 1), positions)),
          shapeAlong(x->rank(), stretch.axis, stretch.to));
      isOutside = isOutside ? maximum(isOutside, here) : here;
    }
    x = (isNearest() ? upsampleNearest : upsampleLinear)(x, factors);
    if (isOutside)
      x = select(isOutside, call_.number("extrapolation_value", 0), x);
    return x->dtype == type ? x : cast(round(x), type);
  }

private:
  bool isNearest() const { return mode_ == "nearest"; }
  bool isCubic() const { return mode_ == "cubic"; }

  /// Where in the input each element of the result lies.
  Value positionsOf(const Stretch& stretch) const {
    const Value x = iota(call_.graph(), {stretch.to}, 0, DType::F64);
    const Value from = sizeLike(x, stretch.from);
    const Value to = sizeLike(x, stretch.to);
    // Nearest works in float, as the scales are: there 1 / 0.33333334 is 3, and not just below it.
    const auto narrowed = [&](Value place) {
      return isNearest() ? cast(call_.folder().folded(cast(place, DType::F32)), DType::F64) : place;
    };
    const auto unscaled = [&](Value place) {
      return narrowed(place * stretch.over / stretch.times);
    };
    if (coordinates_ == "asymmetric")
      return unscaled(x);
    if (coordinates_ == "align_corners")
      return narrowed(x * (from - 1) / maximum(to - 1, 1));
    if (crops()) {
      const Value share = select(equal(to, 1), 0.5, x / maximum(to - 1, 1));
      return narrowed((stretch.start + share * (stretch.end - stretch.start)) * (from - 1));
    }
    const Value centre = unscaled(x + 0.5);
    if (coordinates_ == "tf_half_pixel_for_nn")
      return centre;
    if (coordinates_ == "half_pixel_symmetric")
      return centre - 0.5 + (from - unscaled(to)) / 2;
    return coordinates_ == "half_pixel" ? centre - 0.5 : select(equal(to, 1), 0, centre - 0.5);
  }

  static Value clamped(Value indices, const Extent& extent) {
    return minimum(maximum(indices, 0), sizeLike(indices, extent - 1));
  }

  Value nearestIndices(const Stretch& stretch, Value positions) const {
    const std::string rounding =
        call_.text("nearest_mode", call_.opset() < 11 ? "floor" : "round_prefer_floor");
    if (rounding.starts_with("round"))
      positions = rounding.ends_with("floor") ? ceil(positions - 0.5) : floor(positions + 0.5);
    return clamped(rounding == "ceil" ? ceil(positions) : floor(positions), stretch.from);
  }

  /// The tent, or Keys' cubic.
  Value filter(Value distance) const {
    const Value d = abs(distance);
    if (!isCubic())
      return maximum(1 - d, 0);
    const double a = call_.number("cubic_coeff_a", -0.75);
    return select(less(1, d), select(less(d, 2), a * (((d - 5) * d + 8) * d - 4), 0),
                  ((a + 2) * d - (a + 3)) * d * d + 1);
  }

  Value interpolated(Value x, const Stretch& stretch, Value positions) const {
    Folder& folder = call_.folder();
    double narrowing = 1;
    if (call_.flag("antialias"))
      narrowing =
          std::min(static_cast<double>(folder.numbersOf(stretch.times / stretch.over)[0]), 1.0);
    const int64_t reach = wholeNumber(std::ceil((isCubic() ? 2 : 1) / narrowing));
    // A row for each tap.
    const Value taps = floor(positions) + iota(call_.graph(), {2 * reach, 1}, 0, DType::F64) -
                       static_cast<double>(reach - 1);
    const Value indices = clamped(taps, stretch.from);
    Value weights = filter((taps - positions) * narrowing);
    if (call_.flag("exclude_outside"))
      weights = weights * equal(indices, taps);
    weights = weights / sumAxes(weights, {0});
    if (folder.isKnown(weights) && elementCount(fixed(weights->shape)) <= kMaxTabledTaps)
      return resampled(x, stretch, folder.numbersOf(indices), folder.numbersOf(weights));

    // A tap without weight reads outside the input, so that a NaN there does no harm.
    Shape shape = shapeAlong(x->rank() + 1, stretch.axis, 2 * reach);
    shape[stretch.axis + 1] = stretch.to;
    const Value read = reshape(cast(select(weights, indices, -1), DType::I32), shape);
    const Value terms = gather(withNewAxes(x, stretch.axis), read, stretch.axis + 1) *
                        reshape(cast(weights, x->dtype), shape);
    return withoutAxes(sumAxes(terms, {stretch.axis}), {stretch.axis});
  }

  static Value resampled(Value x, const Stretch& stretch, const Elements& indices,
                         const Elements& weights) {
    const int64_t to = stretch.to.fixed();
    return resample(x, stretch.axis, to, [&](int64_t i) {
      Taps taps;
      for (; i < std::ssize(indices); i += to)
        taps[wholeNumber(indices[i])] += static_cast<double>(weights[i]);
      return taps;
    });
  }

  /// The factor, if the stretch is what the `upsample` layer does, which needs no indices.
  std::optional<int64_t> upsamplingOf(const Stretch& stretch) const {
    const std::optional<Extent> quotient = exactQuotient(stretch.to, stretch.from);
    if (crops() || !stretch.isExact || !quotient || !quotient->isFixed())
      return std::nullopt;
    const int64_t factor = quotient->fixed();
    if (factor == 1)
      return 1;
    if (!isNearest()) {
      const bool isHalfPixel = coordinates_.starts_with("half") || coordinates_.starts_with("pyt");
      return isHalfPixel && !isCubic() ? std::optional(factor) : std::nullopt;
    }
    // But for aligned corners, the pattern repeats for each element, and a few show it.
    const Extent from = coordinates_ == "align_corners" ? stretch.from : 3;
    if (!from.isFixed())
      return std::nullopt;
    const Stretch sample = stretchBetween(call_.graph(), 0, from, from * factor);
    const Elements indices = call_.folder().numbersOf(nearestIndices(sample, positionsOf(sample)));
    for (int64_t i = 0; i < std::ssize(indices); ++i)
      if (wholeNumber(indices[i]) != i / factor)
        return std::nullopt;
    return factor;
  }

  Call& call_;
  std::string mode_;
  std::string coordinates_;
};

void scaleBy(Stretch& stretch, Value scale, Value extent, Folder& folder) {
  stretch.times = cast(scale, DType::F64);
  stretch.over = scalarLike(stretch.times, 1);
  stretch.to = folder.extentsOf(floor(extent))[0];
  const Number known = folder.numbersOf(scale)[0];
  stretch.isExact = known == std::trunc(known);
}

/// Gives all axes the least or the largest of their scales.
void keepAspectRatio(std::vector<Stretch>& stretches, Op choice, Folder& folder) {
  Value scale = stretches[0].times / stretches[0].over;
  for (const Stretch& stretch : stretches)
    scale = elementwise(choice, {scale, stretch.times / stretch.over});
  for (Stretch& stretch : stretches)
    scaleBy(stretch, scale, scale * stretch.over + 0.5, folder);
}

std::vector<Stretch> stretchesOf(Call& call, const Shape& shape, const Axes& axes) {
  const size_t scalesAt = call.opset() < 11 ? 1 : 2;
  const Elements scales = call.hasInput(scalesAt) ? call.known(scalesAt) : call.numbers("scales");
  const Shape sizes = checkedShape(call.extents("sizes", 3));
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != axes.size())
    fail("either scales or sizes must be given, one for each of {} axes", axes.size());
  Graph& graph = call.graph();
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Extent& from = shape[axes[i]];
    stretches.push_back(stretchBetween(graph, axes[i], from, sizes.empty() ? from : sizes[i]));
    if (scales.empty() || scales[i] == 1)
      continue;
    // In float, as the scales are: there 10 * 0.7 is 7.
    const Value scale = constant(graph, {}, Literal(DType::F32, {scales[i]}));
    scaleBy(stretches.back(), scale, call.folder().folded(sizeValue(graph, from) * scale),
            call.folder());
  }
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (scales.empty() && policy != "stretch")
    keepAspectRatio(stretches, policy == "not_larger" ? Op::Min : Op::Max, call.folder());
  return stretches;
}

void cropToRegion(Call& call, std::vector<Stretch>& stretches) {
  const Value region = cast(call.input(1, Use::Setting), DType::F64);
  const int64_t count = std::ssize(stretches);
  if (region->shape != Shape{2 * count} || !call.hasInput(3))
    fail("tf_crop_and_resize needs sizes, and a start and an end for each of {} axes", count);
  for (int64_t i = 0; i < count; ++i) {
    stretches[i].start = slice(region, 0, i, 1);
    stretches[i].end = slice(region, 0, count + i, 1);
  }
}

void resize(Call& call) {
  const Value x = call.input(0);
  Axes axes = axesIn(x->rank(), call.integers("axes"));
  if (axes.empty())
    axes = allAxes(x->rank());
  std::vector<Stretch> stretches = stretchesOf(call, x->shape, axes);
  const Resizer resizer(call);
  if (resizer.crops())
    cropToRegion(call, stretches);
  call.yield(resizer.resized(x, stretches));
}

constexpr std::array kOperators = std::to_array<Operator>({
    {"Resize", resize,
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
     "align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"},
    {"Upsample", resize, "mode=nearest|linear|bilinear scales"},
});

} // namespace

std::span<const Operator> resizeOperators() {
  return kOperators;
}

} // namespace nnc::onnx
