#include "reports/writers/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "reports/writers/cells.h"
#include "reports/writers/html/markup.h"

namespace collbench {
namespace {

std::string drawn(const Curve& curve, std::size_t colour, const AxisScale& x, const AxisScale& y,
                  const CurveAxis& axis) {
  std::string middle;
  std::string upper;
  std::string lower;
  std::string dots;
  for (const auto& [place, value, low, high] : curve.points) {
    const double at = x(place);
    middle += fmt::format("{},{} ", at, y(value));
    upper += fmt::format("{},{} ", at, y(high));
    lower.insert(0, fmt::format("{},{} ", at, y(low)));
    dots += fmt::format(
        R"(<circle cx="{}" cy="{}" r="2.6"><title>{} at {}: {:.4g} ({:.4g} to {:.4g})</title></circle>)",
        at, y(value), markup_escaped(curve.name), markup_escaped(axis.name(place)), value, low,
        high);
  }
  return fmt::format(R"(<g class="c{}"><polygon points="{}{}"/><polyline points="{}"/>{}</g>)",
                     colour, upper, lower, middle, dots);
}

}  // namespace

std::string curve_chart(std::string_view title, const std::vector<Curve>& curves, bool is_log,
                        const CurveAxis& axis) {
  std::vector<Curve::Point> all;
  for (const Curve& curve : curves) all.insert(all.end(), curve.points.begin(), curve.points.end());
  const auto [small, large] = std::ranges::minmax(all, {}, &Curve::Point::place);
  const auto [least, most] = std::ranges::minmax(all, {}, &Curve::Point::value);
  const std::vector<double> ticks = ticks_for(least.value, most.value, is_log);
  const AxisScale x{axis.is_log ? small.place / 1.3 : small.place - 0.4,
                    axis.is_log ? large.place * 1.3 : large.place + 0.4, 56, 524, axis.is_log};
  const AxisScale y{ticks.front(), ticks.back(), 272, 10, is_log};
  std::string body;
  for (const double tick : ticks)
    body += svg_line(x.from, y(tick), x.to, y(tick)) +
            text_at(x.from - 6, y(tick) + 4, "end", fmt::format("{:g}", tick));
  double last = 0;
  std::ranges::sort(all, {}, &Curve::Point::place);
  for (const Curve::Point& point : all) {
    const double at = x(point.place);
    const std::string name = axis.name(point.place).substr(0, 20);
    if (last > 0 && at - last < std::max(52.0, 7.0 * static_cast<double>(name.size()))) continue;
    body += svg_line(at, y.from, at, y.to) + text_at(last = at, y.from + 18, "middle", name);
  }
  for (std::size_t i = 0; i < curves.size(); ++i) body += drawn(curves[i], i, x, y, axis);
  return svg_figure(title, 540, 296, body);
}

std::string ratio_chart(const RunComparison& comparison) {
  constexpr std::size_t kMostChartRows = 60;
  std::vector<CaseComparison> rows = comparison.rows;
  std::erase_if(rows, [](const CaseComparison& row) { return row.ratio.value_or(0) <= 0; });
  if (rows.empty()) return "";
  const bool is_cut = rows.size() > kMostChartRows;
  if (is_cut)
    std::ranges::stable_sort(rows, std::greater{},
                             [](const auto& row) { return std::pair(row.outcome, row.ratio); });
  if (is_cut) rows.resize(kMostChartRows);
  double reach = 1.25;
  for (const CaseComparison& row : rows)
    reach = std::max({reach, *row.ratio * 1.15, 1.15 / *row.ratio, 1.1 + row.tolerance});
  const AxisScale x{1 / reach, reach, 330, 900, true};
  const double bottom = 22.0 * static_cast<double>(rows.size()) + 4;
  std::string body;
  for (const double tick : {1 / reach, 1 / std::sqrt(reach), 1.0, std::sqrt(reach), reach})
    body += svg_line(x(tick), 0, x(tick), bottom, tick == 1 ? "axis" : "grid") +
            text_at(x(tick), bottom + 16, "middle", ratio_text(tick));
  double y = -9;
  for (const CaseComparison& row : rows) {
    y += 22;
    const double limit = x(1 + row.tolerance);
    const std::string bar = row.low || row.high ? svg_line(x(row.low.value_or(0)), y,
                                                           x(row.high.value_or(reach)), y, "bar")
                                                : "";
    body +=
        text_at(x.from - 10, y + 4, "end", row.id.substr(0, 50)) +
        svg_line(limit, y - 11, limit, y + 11, "limit") +
        fmt::format(
            R"(<g class="{0}">{1}<circle cx="{2}" cy="{3}" r="4"><title>{4} ({5})</title></circle></g>)",
            name_of(row.outcome), bar, x(*row.ratio), y, ratio_text(row.ratio),
            interval_text(row)) +
        text_at(x.to + 14, y + 4, "start", name_of(row.outcome));
  }
  return svg_figure(
      fmt::format("Candidate's time over baseline's{}. The dashed line is the tolerance",
                  is_cut ? ", for the worst cases" : ""),
      1000, bottom + 24, body);
}

}  // namespace collbench
