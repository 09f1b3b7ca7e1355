#pragma once

// Pictures as inline SVG, coloured by the page's classes. They need no script.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

struct Curve {
  struct Point {
    std::uint64_t bytes;
    double value;
    double low;
    double high;
  };

  std::string name;
  std::vector<Point> points;  ///< By size.
};

/// The number of colours.
constexpr std::size_t kMostCurves = 8;

/// Sizes are on a logarithmic scale. There must be a point, and values must be above 0 if `is_log`.
std::string curve_chart(std::string_view title, const std::vector<Curve>& curves, bool is_log);

std::string ratio_chart(const RunComparison& comparison);

}  // namespace collbench
