#include "reports/writers/html/trend_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "reports/writers/cells.h"
#include "reports/writers/html/charts.h"
#include "reports/writers/html/markup.h"
#include "reports/writers/trends.h"

namespace collbench {
namespace {

/// Charts stop here, so that a browser still opens the page at once.
constexpr std::size_t kMostChartBytes = 3'500'000;
constexpr std::size_t kMostChangesShown = 5;

/// It takes in the levels and the ordinary runs. An odd run would flatten all the rest.
AxisScale time_scale(const CaseTrend& trend) {
  double least = trend.present_us;
  double most = trend.present_us;
  for (const CaseTrend::Stretch& level : trend.levels) {
    least = std::min({least, level.first_us, level.last_us});
    most = std::max({most, level.first_us, level.last_us});
  }
  const double room = std::clamp(std::max(1.5 * trend.tolerance, 4 * trend.noise), 0.01, 2.0);
  return {least * std::exp(-room), most * std::exp(room), 166, 12, true};
}

std::string time_grid(const AxisScale& x, const AxisScale& y) {
  std::vector<double> ticks;
  if (y.most > 5 * y.least) {
    for (const double power : ticks_for(y.least, y.most, true))
      ticks.insert(ticks.end(), {power, 2 * power, 5 * power});
  } else {
    const double step = ticks_for(0, y.most - y.least, false).at(1);
    for (int i = 0; i < 6; ++i) ticks.push_back((std::ceil(y.least / step) + i) * step);
  }
  std::string body;
  double last = y.from + 20;
  for (const double tick : ticks) {
    if (tick < y.least || tick > y.most || last - y(tick) < 14) continue;
    last = y(tick);
    body += svg_line(x.from, y(tick), x.to, y(tick)) +
            text_at(x.from - 6, y(tick) + 4, "end", figure_text(tick));
  }
  return body;
}

/// Dates, or where all runs are of a few days, times too.
std::string date_ticks(const HistorySeries& series, const AxisScale& x, double y) {
  const std::size_t last = series.runs.size() - 1;
  const auto day_of = [&](std::size_t run) { return series.runs[run].started.substr(0, 10); };
  const bool has_times = day_of(0) == day_of(last / 3) || day_of(last) == day_of(2 * last / 3);
  std::string body;
  for (const std::size_t run : std::set<std::size_t>{0, last / 3, 2 * last / 3, last}) {
    std::string text = series.runs[run].started.substr(0, has_times ? 16 : 10);
    std::ranges::replace(text, 'T', ' ');
    const double at = x(static_cast<double>(run));
    body += svg_line(at, y, at, y + 4, "axis") + text_at(at, y + 17,
                                                         run == 0      ? "start"
                                                         : run == last ? "end"
                                                                       : "middle",
                                                         text);
  }
  return body;
}

/// One path of round dots for the runs on the scale, and one for those beyond it.
std::string run_dots(const CaseTrend& trend, const AxisScale& x, const AxisScale& y) {
  const bool is_dense = trend.times_us.size() > 200;
  std::map<bool, std::set<std::pair<int, int>>> dots;
  for (std::size_t run = 0; run < trend.times_us.size(); ++run) {
    const std::optional<double>& time = trend.times_us[run];
    if (!time) continue;
    const auto snapped = [&](double at) {
      return static_cast<int>(is_dense ? 2 * std::round(at / 2) : std::round(at));
    };
    dots[*time < y.least || *time > y.most].emplace(snapped(x(static_cast<double>(run))),
                                                    snapped(y(*time)));
  }
  std::string body;
  for (const auto& [is_beyond, places] : dots) {
    body += fmt::format(R"(<path class="dots {}" stroke-width="{}" d=")", is_beyond ? "slow" : "c0",
                        is_dense ? 2 : 4.5);
    for (const auto& [across, down] : places) body += fmt::format("M{} {}h0", across, down);
    body += "\"/>";
  }
  return body;
}

std::string trend_figure(const ShownTrend& shown, bool names_series) {
  const auto& [series, trend, changes] = shown;
  const AxisScale x{-0.5, static_cast<double>(series->runs.size()) - 0.5, 56, 532, false};
  const AxisScale y = time_scale(*trend);
  std::string body = time_grid(x, y) + date_ticks(*series, x, y.from + 4) + run_dots(*trend, x, y);
  const double limit = y(trend->best_us * (1 + trend->tolerance));
  body += svg_line(x.from, limit, x.to, limit, "limit");
  for (const auto& [first, last, first_us, last_us] : trend->levels) {
    body += svg_line(x(static_cast<double>(first) - 0.5), y(first_us),
                     x(static_cast<double>(last) + 0.5), y(last_us), "level");
  }
  std::string notes = trend->reason.empty() ? "" : tagged("p", "It " + trend->reason + ".", "note");
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const double at = x(static_cast<double>(changes[i]->run) - 0.5);
    const char* const style = changes[i]->accepted    ? "unchanged"
                              : changes[i]->ratio > 1 ? "regressed"
                                                      : "improved";
    const std::string text = change_line(*changes[i]);
    body += fmt::format(R"(<g class="{}">{}{}</g>)", style, tagged("title", text),
                        svg_line(at, y.from + 4, at, y.to - 6, "bar"));
    if (i < kMostChangesShown) notes += tagged("p", text, std::string("note ") + style);
  }
  const std::string_view outcome = name_of(trend->outcome);
  return fmt::format("<section>{} {}{}{}</section>\n", tagged("b", trend->id),
                     tagged("span", outcome, outcome),
                     svg_figure("Time of a call, µs" + (names_series ? ", on " + series->name : ""),
                                540, 192, body),
                     notes);
}

/// The id without its size, and the set-up.
std::string family_of(const Scaling::Row& row) {
  std::string name = row.id;
  const std::string size = fmt::format("/{}/", row.bytes);
  if (const std::size_t at = name.find(size); at != std::string::npos)
    name.replace(at, size.size(), "/");
  return row.setup.empty() ? name : name + " on " + row.setup;
}

}  // namespace

std::string history_charts(const History& history) {
  std::string text;
  std::string_view rest;
  for (const ShownTrend& shown : shown_trends(history)) {
    if (text.size() > kMostChartBytes) {
      rest = " There are more cases than are drawn.";
      break;
    }
    text += trend_figure(shown, history.series.size() > 1);
  }
  if (text.empty()) return "";
  return tagged(
             "p",
             fmt::format("Each dot is a run, in order of time; amber ones are off the scale. The "
                         "solid line is the level, a bar is a lasting change, and the dashed "
                         "line is the tolerance above the best level.{}",
                         rest),
             "note") +
         "<div class=\"trends\">" + text + "</div>\n";
}

std::string scaling_charts(const Scaling& scaling) {
  std::vector<double> places;
  for (const std::string& value : scaling.values) places.push_back(number_of(value).value_or(0));
  const bool is_log = std::ranges::all_of(places, [](double place) { return place > 0; }) &&
                      std::ranges::adjacent_find(places, std::greater_equal{}) == places.end();
  for (std::size_t i = 0; !is_log && i < places.size(); ++i) places[i] = static_cast<double>(i);
  const CurveAxis axis{is_log, [&](double place) {
                         return scaling.values[std::ranges::find(places, place) - places.begin()];
                       }};
  std::map<std::string, std::multimap<std::uint64_t, const Scaling::Row*>> families;
  for (const Scaling::Row& row : scaling.rows) {
    if (std::ranges::any_of(row.points, [](auto& point) { return point.time_us.has_value(); }))
      families[family_of(row)].emplace(row.bytes, &row);
  }
  std::string text;
  for (const auto& [family, rows] : families) {
    text += tagged("h2", family);
    for (auto row = rows.begin(); row != rows.end();) {
      if (text.size() > kMostChartBytes)
        return text + tagged("p", "There are more curves than are drawn.", "note");
      std::vector<Curve> times;
      std::vector<Curve> rates;
      for (; row != rows.end() && times.size() < kMostCurves; ++row) {
        const std::string name = readable_bytes(row->first);
        text += tagged("span", name, fmt::format("key c{}", times.size())) + " ";
        rates.push_back(times.emplace_back(Curve{name, {}}));
        for (const Scaling::Point& point : row->second->points) {
          if (!point.time_us) continue;
          const double time = std::clamp(*point.time_us, 1e-6, 1e12);
          const double rate = std::clamp(point.busbw_gb_s.value_or(0), 0.0, 1e12);
          times.back().points.push_back({places[point.value], time, time, time});
          rates.back().points.push_back({places[point.value], rate, rate, rate});
        }
      }
      text += "<div class=\"pair\">" +
              curve_chart("Bus bandwidth, GB/s, by " + scaling.by, rates, false, axis) +
              curve_chart("Time of a call, µs, by " + scaling.by, times, true, axis) + "</div>\n";
    }
  }
  return text;
}

}  // namespace collbench
