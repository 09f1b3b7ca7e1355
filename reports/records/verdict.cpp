#include "reports/records/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "reports/records/step_time.h"

namespace collbench {
namespace {

std::size_t count_of(const Report& report, Status status) {
  return std::ranges::count(report.results, status, &Result::status);
}

Conclusion wrong_data(const Report& report) {
  const Result& first = *std::ranges::find(report.results, Status::kWrong, &Result::status);
  if (first.errors.empty()) return {Verdict::kWrong, fmt::format("{}: {}", first.id, first.reason)};
  const DataError& error = first.errors.front();
  const std::size_t others =
      std::max(count_of(report, Status::kWrong), report.soak.value_or(Soak{}).cases_wrong) - 1;
  const std::string source =
      error.source_rank ? fmt::format(" of rank {}", *error.source_rank) : "";
  const std::string place =
      error.trace_call ? fmt::format("call {} of the trace, ", *error.trace_call) : "";
  return {Verdict::kWrong, fmt::format("rank {} on {}: {}{} in {}{}{}", error.rank, error.host,
                                       name_of(error.kind), source, place, first.id,
                                       others == 0 ? "" : " and " + counted(others, "more case"))};
}

Soak totals_of(const Report& report) {
  if (report.soak) return *report.soak;
  Soak totals{.cases_skipped = count_of(report, Status::kSkipped)};
  totals.cases_measured = report.results.size() - totals.cases_skipped;
  for (const Result& result : report.results)
    totals.calls_checked += result.status == Status::kSkipped ? 0 : result.calls_checked;
  return totals;
}

std::vector<std::string> unmet_demands(const Report& report) {
  std::vector<std::string> unmet;
  std::ranges::set_difference(report.setup.demands, report.applied, std::back_inserter(unmet));
  return unmet;
}

Conclusion all_ended(const Report& report) {
  for (const auto& [status, verdict] :
       {std::pair(Status::kError, Verdict::kError), {Status::kSlow, Verdict::kSlow}}) {
    const auto first = std::ranges::find(report.results, status, &Result::status);
    if (first != report.results.end())
      return {verdict, fmt::format("{}: {}", first->id, first->reason)};
  }
  const auto [measured, wrong, skipped, calls, drift] = totals_of(report);
  if (measured == 0)
    return {Verdict::kInconclusive, "nothing was measured: every case was skipped"};
  if (const auto least = report.setup.least_mean_busbw; least && mean_busbw(report) < *least)
    return {Verdict::kSlow, fmt::format("the mean busbw of {:.4g} GB/s is under {:.4g}",
                                        mean_busbw(report), *least)};
  if (const std::vector<std::string> unmet = unmet_demands(report); !unmet.empty()) {
    return {Verdict::kInconclusive,
            fmt::format("{} took effect in no case{}", listed(unmet),
                        skipped == 0 ? "" : fmt::format("; {} skipped", skipped))};
  }
  const std::string rest = skipped == 0 ? "" : fmt::format(", {} skipped", skipped);
  if (count_of(report, Status::kUnchecked) > 0) {
    return {Verdict::kUnchecked,
            fmt::format("{} timed, none checked{}", counted(measured, "case"), rest)};
  }
  const auto drills = std::ranges::count_if(report.results, [](const Result& result) {
    return result.status == Status::kPass && !result.qualifiers.empty() &&
           result.qualifiers.back().first == "drill";
  });
  if (drills > 0) {
    return {Verdict::kPass,
            fmt::format("{} caught and named, {} passed{}", counted(drills, "fault"),
                        counted(measured - drills, "clean case"), rest)};
  }
  return {Verdict::kPass, fmt::format("{} passed, {} checked{}", counted(measured, "case"),
                                      counted(calls, "timed call"), rest)};
}

Conclusion conclusion_of(const Report& report, const std::optional<Interruption>& interruption) {
  if (count_of(report, Status::kWrong) > 0) {
    Conclusion wrong = wrong_data(report);
    if (interruption) wrong.summary += "; then " + interruption->reason;
    return wrong;
  }
  if (interruption) return {interruption->verdict, interruption->reason};
  return all_ended(report);
}

}  // namespace

void conclude(Report& report, const std::optional<Interruption>& interruption) {
  conclusion_of(report, interruption).write_to(report);
  report.suspects = interruption ? interruption->suspects : std::vector<Suspect>{};
  if (const auto& health = report.health) {
    report.suspects.insert(report.suspects.end(), health->suspects.begin(), health->suspects.end());
    const bool says_more = health->verdict > Verdict::kInconclusive || !interruption;
    if (says_more && health->verdict >= report.verdict)
      Conclusion{health->verdict, health->summary}.write_to(report);
  }
  if (const auto& tuning = report.tuning;
      tuning && !interruption && report.verdict < Verdict::kSlow)
    Conclusion{tuning->verdict, tuning->summary}.write_to(report);
  if (report.setup.workload) {
    account_for_workload(report);
    if (report.verdict <= Verdict::kSlow) report.summary += "; " + replay_text(report);
  }
  if (!report.setup.injection.empty()) report.summary += ", with an injected fault";
  std::ranges::replace(report.summary, '\n', ' ');
  report.summary +=
      fmt::format(" ({}, {})", report.setup.transport, counted(report.setup.world_size, "rank"));
}

bool has_wrong_data(const Report& report) {
  return report.verdict == Verdict::kWrong || count_of(report, Status::kWrong) > 0;
}

std::string verdict_line(const Report& report) {
  std::string verdict(name_of(report.verdict));
  std::ranges::transform(verdict, verdict.begin(), [](unsigned char c) { return std::toupper(c); });
  return verdict + ": " + report.summary;
}

std::vector<std::string> bad_hosts(const Report& report) {
  std::set<std::string> hosts;
  for (const Suspect& suspect : report.suspects) {
    if (suspect.kind == Suspect::Kind::kHost || suspect.kind == Suspect::Kind::kRank)
      hosts.insert(suspect.hosts.begin(), suspect.hosts.end());
  }
  return {hosts.begin(), hosts.end()};
}

std::vector<std::string> good_hosts(const Report& report) {
  const bool ended = report.verdict == Verdict::kWrong || report.verdict <= Verdict::kSlow;
  return report.health && ended && unmet_demands(report).empty() ? report.health->good_hosts
                                                                 : std::vector<std::string>{};
}

}  // namespace collbench
