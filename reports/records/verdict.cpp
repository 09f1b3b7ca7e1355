#include "reports/records/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "kernels/base/text.h"

namespace collbench {
namespace {

using Conclusion = std::pair<Verdict, std::string>;

std::size_t count_of(const Report& report, Status status) {
  return std::ranges::count(report.results, status, &Result::status);
}

Conclusion wrong_data(const Report& report) {
  const Result& first = *std::ranges::find(report.results, Status::kWrong, &Result::status);
  const DataError& error = first.errors.front();
  const std::size_t others = count_of(report, Status::kWrong) - 1;
  return {Verdict::kWrong,
          fmt::format("rank {} on {}: {} in {}{}", error.rank, error.host, name_of(error.kind),
                      first.id, others == 0 ? "" : " and " + counted(others, "more case"))};
}

Conclusion all_ended(const Report& report) {
  const std::size_t skipped = count_of(report, Status::kSkipped);
  const std::size_t measured = report.results.size() - skipped;
  if (measured == 0)
    return {Verdict::kInconclusive, "nothing was measured: every case was skipped"};
  const std::string rest = skipped == 0 ? "" : fmt::format(", {} skipped", skipped);
  if (count_of(report, Status::kUnchecked) > 0) {
    return {Verdict::kUnchecked,
            fmt::format("{} timed, none checked{}", counted(measured, "case"), rest)};
  }
  std::uint64_t calls = 0;
  for (const Result& result : report.results) calls += result.calls_checked;
  return {Verdict::kPass, fmt::format("{} right, {} checked{}", counted(measured, "case"),
                                      counted(calls, "timed call"), rest)};
}

Conclusion conclusion_of(const Report& report, const std::optional<Interruption>& interruption) {
  if (count_of(report, Status::kWrong) > 0) {
    Conclusion wrong = wrong_data(report);
    if (interruption) wrong.second += "; then " + interruption->reason;
    return wrong;
  }
  if (interruption) return {interruption->verdict, interruption->reason};
  return all_ended(report);
}

}  // namespace

void conclude(Report& report, const std::optional<Interruption>& interruption) {
  std::tie(report.verdict, report.summary) = conclusion_of(report, interruption);
  std::ranges::replace(report.summary, '\n', ' ');
  report.summary +=
      fmt::format(" ({}, {})", report.setup.transport, counted(report.setup.world_size, "rank"));
}

}  // namespace collbench
