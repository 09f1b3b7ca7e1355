#include "verify/gate/stopping_rule.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace collbench {

StoppingRule::StoppingRule(Criteria criteria, Duration budget)
    : criteria_(std::move(criteria)), budget_(budget) {
  criteria_.is_paired = true;
}

std::optional<GateVerdict> StoppingRule::add(std::size_t side, Launches::Outcome&& launch,
                                             Duration began, Duration ended) {
  auto& [report, signal, is_late] = launch;
  if (report.verdict >= Verdict::kError || signal != 0) {
    report.summary = report.verdict >= Verdict::kError
                         ? fmt::format("the {}: {}", kGateSides.at(side), report.summary)
                         : fmt::format("signal {} came", signal);
    report.verdict = std::max(report.verdict, Verdict::kIncomplete);
    return GateVerdict{std::move(report), signal};
  }
  const Duration took = ended - began;
  // The budget may cut any launch short, but one that is far overdue may have hung.
  if (is_late && took > 3 * longest_ + std::chrono::seconds(2)) {
    const std::string summary =
        fmt::format("the budget ended {} into a launch of the {}, which may have hung",
                    readable_time(took), kGateSides.at(side));
    return GateVerdict{.report = {Verdict::kInconclusive, summary}, .may_have_hung = true};
  }
  if (is_late) {
    // A pair counts only when both of its launches have ended.
    sides_.at(1 - side).resize(sides_.at(side).size());
    return GateVerdict{at_end_of_budget()};
  }
  longest_ = std::max(longest_, took);
  for (Result& result : report.results) result.samples_us = {};
  sides_.at(side).push_back(std::move(report));
  if (sides_[0].size() != sides_[1].size()) return std::nullopt;
  std::optional<Report> verdict = after_pair(ended);
  return verdict ? std::optional(GateVerdict{std::move(*verdict)}) : std::nullopt;
}

std::optional<Report> StoppingRule::after_pair(Duration now) {
  const auto pairs = static_cast<int>(sides_[0].size());
  if (pairs == 1) {
    // No number of launches mends unlike set-ups or a missing case.
    Report first = judge(kRisk);
    const std::vector<CaseComparison>& rows = first.comparison->rows;
    if (rows.empty() ||
        std::ranges::count(rows, ComparisonOutcome::kMissing, &CaseComparison::outcome) > 0)
      return first;
    test_.emplace(rows.size());
  }
  if (pairs == SequentialTest::kMostPairs || now + now / pairs >= budget_)
    return at_end_of_budget();
  if (const std::optional<double> risk = test_->after(pairs)) {
    if (Report report = judge(*risk); report.verdict != Verdict::kInconclusive) return report;
  }
  return std::nullopt;
}

Report StoppingRule::at_end_of_budget() {
  if (!test_)
    return {Verdict::kInconclusive,
            "the budget ended before one pair of launches had; raise --budget"};
  Report report = judge(test_->last_risk());
  if (report.verdict == Verdict::kInconclusive)
    report.summary = "the budget ended, and " + report.summary;
  return report;
}

Report StoppingRule::judge(double risk) {
  criteria_.risk = risk;
  return compare(sides_[0], sides_[1], criteria_);
}

}  // namespace collbench
