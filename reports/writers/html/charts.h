#pragma once

// Pictures as inline SVG, coloured by the page's classes. They need no script.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "reports/records/report.h"

namespace collbench {

struct Curve {
  struct Point {
    double place;  ///< On the horizontal axis.
    double value;
    double low;
    double high;
  };

  std::string name;
  std::vector<Point> points;  ///< By place.
};

/// The number of colours.
constexpr std::size_t kMostCurves = 8;

/// By default, sizes on a logarithmic scale.
struct CurveAxis {
  bool is_log = true;
  std::function<std::string(double)> name = [](double bytes) {
    return size_text(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)));
  };
};

/// There must be a point, and values must be above 0 if `is_log`.
std::string curve_chart(std::string_view title, const std::vector<Curve>& curves, bool is_log,
                        const CurveAxis& axis = {});

std::string ratio_chart(const RunComparison& comparison);

}  // namespace collbench
