#include "reports/writers/trends.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

std::string gain_text(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string when_text(const LastingChange& change) {
  const std::string accepted = change.accepted ? " (accepted)" : "";
  if (change.drifted_until.empty()) return "at " + change.started + accepted;
  return fmt::format("as a drift from {} to {}{}", change.started, change.drifted_until, accepted);
}

std::string context_text(const LastingChange& change) {
  std::vector<std::string> parts;
  const bool is_drift = !change.drifted_until.empty();
  if (!change.labels.empty())
    parts.push_back((is_drift ? "its first run has " : "") + labels_text(change.labels));
  Labels before = change.labels_before;
  std::erase_if(before,
                [&](const auto& label) { return std::ranges::count(change.labels, label) > 0; });
  if (!before.empty() && !is_drift) parts.push_back("the run before had " + labels_text(before));
  parts.insert(parts.end(), change.differences.begin(), change.differences.end());
  if (change.differences.empty()) parts.emplace_back("the recorded set-up is the same");
  return fmt::format("{}", fmt::join(parts, "; "));
}

TextTable change_table(const History& history) {
  TextTable table{"Lasting changes",
                  {"Case", "Before us", "After us", "Ratio", "When, and what differs"}};
  for (const LastingChange& change : history.changes) {
    table.rows.push_back({change.id + (history.series.size() > 1 ? " on " + change.series : ""),
                          figure_text(change.before_us), figure_text(change.after_us),
                          ratio_text(change.ratio),
                          when_text(change) + ": " + context_text(change)});
  }
  return table;
}

std::vector<TextTable> series_tables(const History& history) {
  std::vector<TextTable> tables;
  for (const HistorySeries& series : history.series) {
    tables.push_back(
        {fmt::format("{}: {} from {} to {}", series.name, counted(series.runs.size(), "run"),
                     series.runs.front().started, series.runs.back().started),
         {"Case", "Newest us", "Level us", "Trend", "Over best", "Noise", "Outcome"}});
  }
  for (const ShownTrend& shown : shown_trends(history)) {
    const CaseTrend& own = *shown.trend;
    tables[shown.series - history.series.data()].rows.push_back(
        {own.id, figure_text(own.times_us.back()), figure_text(own.present_us),
         gain_text(own.present_us / own.levels.front().first_us),
         gain_text(own.present_us / own.best_us), fmt::format("{:.1f}%", 100 * own.noise),
         std::string(name_of(own.outcome))});
  }
  return tables;
}

TextTable scaling_table(const Scaling& scaling, std::string_view title,
                        std::optional<double> Scaling::Point::*figure) {
  TextTable table{fmt::format("{}, by {}", title, scaling.by), {"Case"}};
  table.headings.insert(table.headings.end(), scaling.values.begin(), scaling.values.end());
  table.headings.emplace_back("Last over first");
  for (const Scaling::Row& row : scaling.rows) {
    auto& cells = table.rows.emplace_back(table.headings.size(), "-");
    cells.front() = row.id + (row.setup.empty() ? "" : " on " + row.setup);
    for (const Scaling::Point& point : row.points) {
      cells[1 + point.value] =
          point.*figure ? figure_text(point.*figure) : std::string(name_of(point.status));
    }
    const double first = (row.points.front().*figure).value_or(0);
    const double last = (row.points.back().*figure).value_or(0);
    if (row.points.size() > 1 && first > 0 && last > 0) cells.back() = ratio_text(last / first);
  }
  return table;
}

/// A label must not start a line of its own, where it could pass for a verdict.
std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text + "\n";
}

std::string aligned(TextTable table) {
  table.headings.front().insert(0, "# ");
  table.rows.insert(table.rows.begin(), table.headings);
  std::vector<std::size_t> widths(table.headings.size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = one_line("# " + table.title);
  for (const auto& row : table.rows) {
    std::string cells = fmt::format("{:<{}}", row.front(), widths.front());
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      cells += fmt::format("  {:>{}}", row[i], widths[i]);
    text += one_line(cells + "  " + row.back());
  }
  return text;
}

}  // namespace

std::vector<ShownTrend> shown_trends(const History& history) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const LastingChange*>> own;
  for (const LastingChange& change : history.changes)
    own[{change.series, change.id}].push_back(&change);
  std::vector<ShownTrend> shown;
  for (const HistorySeries& series : history.series) {
    for (const CaseTrend& trend : series.cases)
      shown.push_back({&series, &trend, own[{series.name, trend.id}]});
  }
  std::ranges::stable_sort(shown, std::greater{}, [](const ShownTrend& each) {
    const TrendOutcome outcome = each.trend->outcome;
    return std::tuple(outcome == TrendOutcome::kRegressed, !each.changes.empty(), outcome);
  });
  return shown;
}

std::string change_line(const LastingChange& change) {
  return fmt::format("{} {}: {}", gain_text(change.ratio), when_text(change), context_text(change));
}

std::vector<TextTable> trend_tables(const Report& report) {
  std::vector<TextTable> tables;
  if (report.history) {
    tables = series_tables(*report.history);
    if (!report.history->changes.empty())
      tables.insert(tables.begin(), change_table(*report.history));
  } else if (report.scaling) {
    tables = {scaling_table(*report.scaling, "Time of a call in us", &Scaling::Point::time_us),
              scaling_table(*report.scaling, "Bus bandwidth in GB/s", &Scaling::Point::busbw_gb_s)};
  }
  return tables;
}

std::string trend_text(const Report& report) {
  std::string text;
  for (const std::string& warning : report.setup.warnings)
    text += one_line("# warning: " + warning);
  for (TextTable& table : report.history ? series_tables(*report.history) : trend_tables(report))
    text += aligned(std::move(table));
  if (!report.history) return text + one_line(verdict_line(report));
  for (const auto& [series, trend, changes] : shown_trends(*report.history)) {
    if (changes.empty()) continue;
    text += one_line("# changes of " + trend->id +
                     (report.history->series.size() > 1 ? " on " + series->name : ""));
    for (const LastingChange* const change : changes) text += one_line(change_line(*change));
  }
  return text + one_line(verdict_line(report));
}

}  // namespace collbench
