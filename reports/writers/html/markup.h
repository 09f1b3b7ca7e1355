#pragma once

// The pieces that pages and charts are made of. Each escapes the text that it is given.

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

/// From values to coordinates.
struct AxisScale {
  double least;
  double most;
  double from;
  double to;
  bool is_log;

  double operator()(double value) const {
    value = std::clamp(value, least, most);
    const double share = is_log ? std::log(value / least) / std::log(most / least)
                                : (value - least) / (most - least);
    return std::round(10 * std::lerp(from, to, share)) / 10;
  }
};

/// Round values that take in the range.
std::vector<double> ticks_for(double least, double most, bool is_log);

std::string tagged(std::string_view tag, std::string_view text, std::string_view style = "");
std::string text_at(double x, double y, std::string_view anchor, std::string_view text);
std::string svg_line(double x1, double y1, double x2, double y2, std::string_view style = "grid");
/// `body` is markup.
std::string svg_figure(std::string_view title, double width, double height,
                       const std::string& body);

}  // namespace collbench
