#include "reports/writers/shares.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

#include "base/text.h"
#include "reports/records/step_time.h"

namespace collbench {
namespace {

constexpr std::size_t kSharesShown = 40;

std::string share_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string time_cell(const Result& result) {
  return result.figures ? figure_text(result.figures->time_us.median) : "-";
}

std::string busbw_cell(const Result& result) {
  return result.figures ? fmt::format("{:.3f}", result.figures->busbw_gb_s) : "-";
}

}  // namespace

std::vector<CaseShare> shares_of(const Report& report) {
  double total = 0;
  for (const Result& result : report.results) total += weighted_time_us(result);
  std::vector<CaseShare> shares;
  for (const Result& result : report.results)
    shares.push_back({&result, total > 0 ? weighted_time_us(result) / total : 0});
  std::ranges::stable_sort(shares, std::greater{}, &CaseShare::share);
  return shares;
}

std::vector<std::string> workload_notes(const Report& report) {
  if (!report.setup.workload) return {};
  std::vector<std::string> notes;
  for (const std::string& assumption : report.setup.workload->assumptions)
    notes.push_back("note: " + assumption);
  for (const NotReplayed& own : report.setup.workload->not_replayed)
    notes.push_back(fmt::format("{} not replayed: {}", counted(own.count, "call"), own.reason));
  return notes;
}

TextTable share_table(const Report& report) {
  TextTable table{"Shares of the communication",
                  {"Case", "Share", "Weight", "Time us", "Busbw GB/s", "Status"}};
  for (const auto& [result, share] : shares_of(report)) {
    table.rows.push_back({result->id, share_text(share), std::to_string(result->weight.value_or(0)),
                          time_cell(*result), busbw_cell(*result),
                          std::string(name_of(result->status))});
  }
  return table;
}

std::string share_lines(const Report& report) {
  constexpr std::string_view kColumns = "{:>7} {:>8} {:>10} {:>10}  {:<8}{}\n";
  const WorkloadSummary& workload = *report.setup.workload;
  std::string text =
      fmt::format("# the trace has {} in {} on {}\n", counted(workload.calls, "call"),
                  counted(workload.steps, "step"), counted(workload.trace_ranks, "rank"));
  text += fmt::format(kColumns, "# share", "weight", "time us", "busbw GB/s", "status", "case");
  const std::vector<CaseShare> shares = shares_of(report);
  std::set<std::string> own_work;
  double rest = 0;
  for (std::size_t row = 0; row < shares.size(); ++row) {
    const auto& [result, share] = shares[row];
    if (!result->own_work.empty()) own_work.insert(result->own_work);
    if (row >= kSharesShown) {
      rest += share;
      continue;
    }
    text += fmt::format(
        kColumns, share_text(share), result->weight.value_or(0), time_cell(*result),
        busbw_cell(*result),
        fmt::format("{}{} ", name_of(result->status), result->own_work.empty() ? "" : "*"),
        result->id);
  }
  if (shares.size() > kSharesShown) {
    text += fmt::format("{:>7} in {}; the report has them all\n", share_text(rest),
                        counted(shares.size() - kSharesShown, "more case"));
  }
  for (const std::string& work : own_work) text += wrapped("# ", "* some times include " + work);
  for (const std::string& note : workload_notes(report)) text += wrapped("# ", note);
  return text;
}

}  // namespace collbench
