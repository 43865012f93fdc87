#pragma once

#include <string>
#include <vector>

namespace nnc {

/// A title or a name is written as it is, so it must not come from the user.
struct Curve {
  struct Point {
    double x = 0;
    double y = 0;
  };

  const char* name;
  const char* color;
  std::vector<Point> points;
};

struct Chart {
  const char* title;
  std::vector<Curve> curves;
};

/// An SVG picture of the charts, side by side, with epochs along x. Curves must not be empty.
std::string drawCharts(const std::vector<Chart>& charts);

} // namespace nnc
