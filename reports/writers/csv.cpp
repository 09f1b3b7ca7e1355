#include <fmt/format.h>

#include <map>

#include "reports/writers/cells.h"
#include "reports/writers/formats.h"

namespace collbench {
namespace {

/// A spreadsheet would run a cell that starts like a formula.
std::string cell(std::string_view text) {
  std::string safe = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : valid_utf8(text)) safe.append(c == '"' ? 2 : 1, c);
  return safe.find_first_of(",;\"\r\n\t") == std::string::npos ? safe : '"' + safe + '"';
}

std::string number_cell(std::optional<double> value) {
  return value ? fmt::format("{:.6g}", *value) : "";
}

std::string figure_cells(const std::optional<Figures>& figures) {
  if (!figures) return ",,,,,,,";
  const Times& t = figures->time_us;
  return fmt::format("{},{},{},{},{},{},{},{}", number_cell(t.median), number_cell(t.mean),
                     number_cell(t.min), number_cell(t.p90), number_cell(t.p99), number_cell(t.max),
                     number_cell(figures->algbw_gb_s), number_cell(figures->busbw_gb_s));
}

std::string comparison_cells(const CaseComparison* row) {
  if (row == nullptr) return ",,,,";
  return fmt::format("{},{},{},{},{}", number_cell(row->baseline_us), number_cell(row->ratio),
                     number_cell(row->low), number_cell(row->high), name_of(row->outcome));
}

}  // namespace

std::string csv_of(std::span<const Report> reports) {
  std::string text =
      "id,collective,dtype,op,bytes,in_place,status,median_us,mean_us,min_us,p90_us,p99_us,max_us,"
      "algbw_gb_s,busbw_gb_s,"
      "calls,calls_checked,calls_wrong,baseline_us,ratio,ratio_low,ratio_high,outcome,transport,"
      "ranks,report,verdict,note\n";
  for (const Report& report : reports) {
    std::map<std::string_view, const CaseComparison*> rows;
    const RunComparison comparison = report.comparison.value_or(RunComparison{});
    for (const CaseComparison& row : comparison.rows) rows[row.id] = &row;
    std::vector<Result> results = report.results;
    for (const auto& [id, row] : rows) {
      if (row->outcome == ComparisonOutcome::kMissing) results.push_back({std::string(id)});
    }
    for (const Result& r : results) {
      text += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", cell(r.id),
                          cell(r.collective), cell(r.dtype), cell(r.op), r.bytes, r.in_place,
                          name_of(r.status), figure_cells(r.figures), r.calls, r.calls_checked,
                          r.calls_wrong, comparison_cells(rows[r.id]), cell(report.setup.transport),
                          report.setup.world_size, cell(report.source), name_of(report.verdict),
                          cell(r.errors.empty() ? r.reason : r.errors.front().message));
    }
  }
  return text;
}

}  // namespace collbench
