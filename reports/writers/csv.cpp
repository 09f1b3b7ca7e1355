#include <fmt/format.h>

#include <map>

#include "reports/writers/cells.h"
#include "reports/writers/formats.h"
#include "reports/writers/trends.h"

namespace collbench {
namespace {

std::string figure_cells(const std::optional<Figures>& figures) {
  if (!figures) return ",,,,,,,";
  const Times& t = figures->time_us;
  return fmt::format("{},{},{},{},{},{},{},{}", csv_number(t.median), csv_number(t.mean),
                     csv_number(t.min), csv_number(t.p90), csv_number(t.p99), csv_number(t.max),
                     csv_number(figures->algbw_gb_s), csv_number(figures->busbw_gb_s));
}

std::string comparison_cells(const CaseComparison* row) {
  if (row == nullptr) return ",,,,";
  return fmt::format("{},{},{},{},{}", csv_number(row->baseline_us), csv_number(row->ratio),
                     csv_number(row->low), csv_number(row->high), name_of(row->outcome));
}

}  // namespace

std::string csv_of(std::span<const Report> reports) {
  if (reports.size() == 1 && (reports[0].history || reports[0].scaling))
    return trend_csv(reports[0]);
  std::string text =
      "id,collective,dtype,op,bytes,in_place,status,median_us,mean_us,min_us,p90_us,p99_us,max_us,"
      "algbw_gb_s,busbw_gb_s,"
      "calls,calls_checked,calls_wrong,baseline_us,ratio,ratio_low,ratio_high,outcome,transport,"
      "ranks,report,verdict,note,labels,weight,own_work\n";
  for (const Report& report : reports) {
    std::map<std::string_view, const CaseComparison*> rows;
    const RunComparison comparison = report.comparison.value_or(RunComparison{});
    for (const CaseComparison& row : comparison.rows) rows[row.id] = &row;
    std::vector<Result> results = report.results;
    for (const auto& [id, row] : rows) {
      if (row->outcome == ComparisonOutcome::kMissing) results.push_back({std::string(id)});
    }
    for (const Result& r : results) {
      text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n",
                          csv_cell(r.id), csv_cell(r.collective), csv_cell(r.dtype), csv_cell(r.op),
                          r.bytes, r.in_place, name_of(r.status), figure_cells(r.figures), r.calls,
                          r.calls_checked, r.calls_wrong, comparison_cells(rows[r.id]),
                          csv_cell(report.setup.transport), report.setup.world_size,
                          csv_cell(report.source), name_of(report.verdict),
                          csv_cell(r.errors.empty() ? r.reason : r.errors.front().message),
                          csv_cell(labels_text(report.setup.labels)),
                          r.weight ? std::to_string(*r.weight) : "", csv_cell(r.own_work));
    }
  }
  return text;
}

}  // namespace collbench
