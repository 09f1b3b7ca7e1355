#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/writers/cells.h"
#include "reports/writers/trends.h"

namespace collbench {
namespace {

std::string change_cells(const LastingChange& change) {
  return fmt::format("{},{},{},{},{},{},{},{}", csv_cell(change.started),
                     csv_cell(change.drifted_until), csv_number(change.ratio),
                     csv_number(change.before_us), csv_number(change.after_us), change.accepted,
                     csv_cell(labels_text(change.labels)),
                     csv_cell(fmt::format("{}", fmt::join(change.differences, "; "))));
}

/// A row for each change of each case, or one for a case that has none.
std::string history_csv(const History& history, Verdict verdict) {
  std::string text =
      "id,series,verdict,outcome,present_us,best_us,noise,started,drifted_until,ratio,before_us,"
      "after_us,accepted,labels,differences\n";
  for (const auto& [series, trend, changes] : shown_trends(history)) {
    const std::string start =
        fmt::format("{},{},{},{},{},{},{},", csv_cell(trend->id), csv_cell(series->name),
                    name_of(verdict), name_of(trend->outcome), csv_number(trend->present_us),
                    csv_number(trend->best_us), csv_number(trend->noise));
    if (changes.empty()) text += start + ",,,,,,,\n";
    for (const LastingChange* const change : changes) text += start + change_cells(*change) + "\n";
  }
  return text;
}

std::string scaling_csv(const Scaling& scaling) {
  std::string text =
      fmt::format("id,setup,bytes,{},status,reports,median_us,busbw_gb_s\n", csv_cell(scaling.by));
  for (const Scaling::Row& row : scaling.rows) {
    for (const Scaling::Point& point : row.points) {
      text += fmt::format("{},{},{},{},{},{},{},{}\n", csv_cell(row.id), csv_cell(row.setup),
                          row.bytes, csv_cell(scaling.values[point.value]), name_of(point.status),
                          point.reports, csv_number(point.time_us), csv_number(point.busbw_gb_s));
    }
  }
  return text;
}

}  // namespace

std::string trend_csv(const Report& report) {
  if (report.history) return history_csv(*report.history, report.verdict);
  return report.scaling ? scaling_csv(*report.scaling) : "";
}

}  // namespace collbench
