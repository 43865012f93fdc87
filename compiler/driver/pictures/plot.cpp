#include "driver/pictures/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

constexpr double kWidth = 520;
constexpr double kHeight = 360;
constexpr double kLeft = 70;
constexpr double kRight = kWidth - 25;
constexpr double kTop = 45;
constexpr double kBottom = kHeight - 50;

/// A range of values that starts and ends on a round tick, laid between two pixels.
class Axis {
public:
  Axis(const Chart& chart, double Curve::Point::* coordinate, double smallestStep, double fromPixel,
       double toPixel)
      : fromPixel_(fromPixel), toPixel_(toPixel) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Curve& curve : chart.curves)
      for (const Curve::Point& point : curve.points) {
        low = std::min(low, point.*coordinate);
        high = std::max(high, point.*coordinate);
      }
    step_ = roundStep(std::max({(high - low) / 6, std::abs(high) * 1e-4, smallestStep}));
    first_ = std::floor(low / step_);
    intervals_ = std::max(1, static_cast<int>(std::ceil(high / step_) - first_));
  }

  double pixel(double value) const {
    return std::lerp(fromPixel_, toPixel_, (value / step_ - first_) / intervals_);
  }

  std::vector<double> ticks() const {
    std::vector<double> values(intervals_ + 1);
    for (int i = 0; i <= intervals_; ++i)
      values[i] = (first_ + i) * step_;
    return values;
  }

private:
  /// The least of 1, 2 and 5 times a power of ten that reaches `step`.
  static double roundStep(double step) {
    const double power = std::pow(10, std::floor(std::log10(step)));
    for (double multiple : {1, 2, 5})
      if (multiple * power >= step)
        return multiple * power;
    return 10 * power;
  }

  double fromPixel_;
  double toPixel_;
  double step_;
  /// In steps.
  double first_;
  int intervals_;
};

std::string text(double x, double y, const char* anchor, std::string_view words,
                 const char* color = "#333") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y,
                     anchor, color, words);
}

std::string drawGrid(const Axis& x, const Axis& y) {
  std::string svg;
  for (double tick : x.ticks())
    svg += fmt::format("<path d='M{:.1f} {}V{}' stroke='#ddd'/>\n", x.pixel(tick), kTop, kBottom) +
           text(x.pixel(tick), kBottom + 18, "middle", fmt::format("{:.0f}", tick));
  for (double tick : y.ticks())
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>\n", kLeft, y.pixel(tick), kRight) +
           text(kLeft - 8, y.pixel(tick) + 4, "end", fmt::format("{:g}", tick));
  return svg + text((kLeft + kRight) / 2, kBottom + 38, "middle", "epoch");
}

std::string drawCurve(const Curve& curve, const Axis& x, const Axis& y) {
  std::string points;
  for (const Curve::Point& point : curve.points)
    points += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
  const Curve::Point& last = curve.points.back();
  return fmt::format("<polyline points='{0}' fill='none' stroke='{1}' stroke-width='2'/>\n"
                     "<circle cx='{2:.1f}' cy='{3:.1f}' r='3' fill='{1}'/>\n",
                     points, curve.color, x.pixel(last.x), y.pixel(last.y));
}

std::string drawChart(const Chart& chart) {
  const Axis x(chart, &Curve::Point::x, 1, kLeft, kRight);
  const Axis y(chart, &Curve::Point::y, 1e-12, kBottom, kTop);
  std::string svg = drawGrid(x, y) + text(kLeft, kTop - 14, "start", chart.title);
  double legendEnd = kRight;
  for (const Curve& curve : chart.curves) {
    svg += drawCurve(curve, x, y) + text(legendEnd, kTop - 14, "end", curve.name, curve.color);
    legendEnd -= 80;
  }
  return svg;
}

} // namespace

std::string drawCharts(const std::vector<Chart>& charts) {
  std::string body;
  double width = 0;
  for (const Chart& chart : charts) {
    body += fmt::format("<g transform='translate({})'>\n{}</g>\n", width, drawChart(chart));
    width += kWidth;
  }
  return fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' "
                     "viewBox='0 0 {0} {1}' font-family='sans-serif' font-size='13'>\n"
                     "<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
                     width, kHeight, body);
}

} // namespace nnc
