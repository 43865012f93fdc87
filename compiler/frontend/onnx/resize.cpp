// Resize and its predecessor Upsample, one axis at a time.

#include "frontend/layers/shape.h"
#include "frontend/onnx/operators.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnc::onnx {
namespace {

/// What it costs to place one element of an axis.
constexpr int64_t kStepsPerPosition = 8;

struct Stretch {
  size_t axis;
  int64_t from;
  int64_t to;
  /// The scale is `times / over`; as a fraction, so that positions on an element come out exact.
  double times;
  double over = 1;

  double scale() const { return times / over; }
  bool isWhole() const { return to % from == 0 && times * double(from) == over * double(to); }
};

struct Method {
  std::string mode;
  std::string coordinates;
  std::string rounding;
  double cubicCoefficient;
  bool excludeOutside;
  bool antialias;

  bool isHalfPixel() const { return coordinates.find("half_pixel") != std::string::npos; }
};

Method methodOf(const Call& call) {
  const bool isOld = call.opset() < 11;
  const std::string mode = call.text("mode", "nearest");
  return {mode == "bilinear" ? "linear" : mode,
          call.text("coordinate_transformation_mode", isOld ? "asymmetric" : "half_pixel"),
          call.text("nearest_mode", isOld ? "floor" : "round_prefer_floor"),
          call.number("cubic_coeff_a", -0.75),
          call.flag("exclude_outside"),
          call.flag("antialias")};
}

/// Where in the input the element `index` of the result lies.
template <typename Real>
Real positionOf(int64_t index, const Stretch& stretch, const Method& method) {
  constexpr Real kHalf = 0.5;
  const auto x = static_cast<Real>(index);
  const auto from = static_cast<Real>(stretch.from);
  const auto to = static_cast<Real>(stretch.to);
  const auto unscaled = [&](Real place) {
    return static_cast<Real>(place * stretch.over / stretch.times);
  };
  const Real centre = unscaled(x + kHalf);
  if (method.coordinates == "asymmetric")
    return unscaled(x);
  if (method.coordinates == "align_corners")
    return to == 1 ? 0 : x * (from - 1) / (to - 1);
  if (method.coordinates == "tf_half_pixel_for_nn")
    return centre;
  if (method.coordinates == "half_pixel_symmetric")
    return centre - kHalf + (from - unscaled(to)) / 2;
  return method.coordinates == "pytorch_half_pixel" && to == 1 ? 0 : centre - kHalf;
}

double rounded(double position, std::string_view rounding) {
  if (rounding.starts_with("round"))
    return rounding.ends_with("floor") ? std::ceil(position - 0.5) : std::floor(position + 0.5);
  return rounding == "floor" ? std::floor(position) : std::ceil(position);
}

/// In float, as the scales are: there 1 / 0.33333334 is 3, and not just below it.
Integers nearestIndices(const Stretch& stretch, const Method& method) {
  Integers indices(stretch.to);
  for (int64_t i = 0; i < stretch.to; ++i) {
    const double nearest = rounded(positionOf<float>(i, stretch, method), method.rounding);
    indices[i] = std::clamp<int64_t>(wholeNumber(nearest), 0, stretch.from - 1);
  }
  return indices;
}

/// The tent, or Keys' cubic.
double filter(double distance, const Method& method) {
  const double d = std::abs(distance);
  const double a = method.cubicCoefficient;
  if (method.mode == "linear")
    return std::max(0.0, 1 - d);
  if (d <= 1)
    return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

Value interpolated(Value x, size_t axis, const Stretch& stretch, const Method& method,
                   Budget& budget) {
  const double narrowing = method.antialias ? std::min(stretch.scale(), 1.0) : 1;
  const int64_t reach = wholeNumber(std::ceil(2 / narrowing));
  budget.spend(reach * stretch.to);
  return resample(x, axis, stretch.to, [&](int64_t i) {
    const auto position = positionOf<double>(i, stretch, method);
    const int64_t below = wholeNumber(std::floor(position));
    Taps taps;
    double total = 0;
    for (int64_t tap = below - reach; tap <= below + reach; ++tap) {
      const int64_t inside = std::clamp<int64_t>(tap, 0, stretch.from - 1);
      if (method.excludeOutside && inside != tap)
        continue;
      const double weight = filter((static_cast<double>(tap) - position) * narrowing, method);
      taps[inside] += weight;
      total += weight;
    }
    for (auto& [index, weight] : taps)
      weight /= total;
    return taps;
  });
}

/// Whether the stretch is what the `upsample` layer does, which needs no table of indices.
bool isUpsampling(const Stretch& stretch, const Method& method) {
  if (!stretch.isWhole() || method.mode == "cubic")
    return false;
  if (method.mode == "linear")
    return method.isHalfPixel() && method.coordinates != "tf_half_pixel_for_nn";
  const Integers indices = nearestIndices(stretch, method);
  return std::ranges::all_of(allAxes(indices.size()), [&](size_t i) {
    return indices[i] == static_cast<int64_t>(i) * stretch.from / stretch.to;
  });
}

Tensor resized(Tensor x, const std::vector<Stretch>& stretches, const Method& method,
               Budget& budget) {
  const bool isNearest = method.mode == "nearest";
  Dims factors(x.value->rank(), 1);
  for (const Stretch& stretch : stretches) {
    if (stretch.scale() == 1)
      continue;
    if (stretch.to < 1 || stretch.to > kMaxTableSize)
      fail("cannot resize an axis from {} to {} elements", stretch.from, stretch.to);
    budget.spend(kStepsPerPosition * stretch.to);
    const size_t axis = x.valueAxis(stretch.axis);
    if (isUpsampling(stretch, method))
      factors[axis] = stretch.to / stretch.from;
    else if (isNearest)
      x = taken(x, stretch.axis, nearestIndices(stretch, method));
    else
      x = x.with(interpolated(x.value, axis, stretch, method, budget));
  }
  factors.erase(factors.begin(), std::ranges::find_if(factors, [](int64_t n) { return n != 1; }));
  return factors.empty() ? x
                         : x.with((isNearest ? upsampleNearest : upsampleLinear)(x.value, factors));
}

std::vector<Stretch> stretchesByScales(const Tensor& x, const Axes& axes, const Numbers& scales) {
  std::vector<Stretch> stretches;
  for (const double scale : valuesOf(scales)) {
    const size_t axis = axes[stretches.size()];
    // In float, as the scales are: there 10 * 0.7 is 7.
    const float extent = static_cast<float>(x.shape[axis]) * static_cast<float>(scale);
    stretches.push_back({axis, x.shape[axis], wholeNumber(std::floor(extent)), scale});
  }
  return stretches;
}

std::vector<Stretch> stretchesBySizes(const Tensor& x, const Axes& axes, const Numbers& sizes,
                                      std::string_view policy) {
  std::vector<Stretch> stretches;
  for (const Number size : sizes) {
    const size_t axis = axes[stretches.size()];
    const Number extent = x.extents()[axis];
    if (size.perSample != extent.perSample)
      failMixingSamples();
    stretches.push_back({axis, x.shape[axis], wholeNumber(size.value), size.value, extent.value});
  }
  if (policy == "stretch")
    return stretches;
  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  for (Stretch& stretch : stretches) {
    stretch.times = (policy == "not_larger" ? least : most).scale();
    stretch.over = 1;
    stretch.to = wholeNumber(std::round(stretch.times * static_cast<double>(stretch.from)));
  }
  return stretches;
}

void resize(Call& call) {
  const Tensor x = call.input(0);
  Axes axes = axesIn(x.rank(), call.list("axes"));
  if (axes.empty())
    axes = allAxes(x.rank());
  const Numbers scales = call.list("scales", call.opset() < 11 ? 1 : 2);
  const Numbers sizes = call.list("sizes", 3);
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != axes.size())
    fail("either scales or sizes must be given, one for each of {} axes", axes.size());
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  const std::vector<Stretch> stretches =
      sizes.empty() ? stretchesByScales(x, axes, scales) : stretchesBySizes(x, axes, sizes, policy);
  const Method method = methodOf(call);
  const Tensor result = resized(x, stretches, method, call.budget());
  if (method.mode == "nearest")
    return call.yield(result);
  call.yieldRounded(result);
}

// The region of interest and "extrapolation_value" apply only to tf_crop_and_resize.
constexpr std::array kOperators = std::to_array<Operator>({
    {"Resize", resize,
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
     "align_corners|asymmetric|tf_half_pixel_for_nn "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"},
    {"Upsample", resize, "mode=nearest|linear|bilinear scales"},
});

} // namespace

std::span<const Operator> resizeOperators() {
  return kOperators;
}

} // namespace nnc::onnx
