#include "reports/history/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/dates.h"
#include "base/errors.h"
#include "base/text.h"
#include "reports/history/differences.h"
#include "reports/history/segmentation.h"
#include "reports/history/trend.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

using TimesByCase = std::map<std::uint32_t, std::vector<std::optional<double>>>;

bool has_size(const SizeTolerance& tolerance, std::uint64_t bytes) {
  return tolerance.sizes && tolerance.sizes->first <= bytes && bytes <= tolerance.sizes->second;
}

double tolerance_at(const std::vector<SizeTolerance>& tolerances, std::uint64_t bytes) {
  double share = TrendTerms{}.tolerance;
  for (const SizeTolerance& own : tolerances) share = own.sizes ? share : own.share;
  for (const SizeTolerance& own : tolerances) share = has_size(own, bytes) ? own.share : share;
  return share;
}

TimesByCase times_by_case(const RunSeries& series) {
  TimesByCase times;
  for (std::size_t run = 0; run < series.runs.size(); ++run) {
    for (const DatedRun::Time& time : series.runs[run]->times)
      times.try_emplace(time.item, series.runs.size()).first->second[run] = time.median_us;
  }
  return times;
}

/// The newest run owes a case that the one before it had, or that had lasted and is not older than
/// `first_run`. Dropping a case must not be a way to pass.
void judge_absence(CaseTrend& trend, bool is_current, std::size_t first_run) {
  const auto& times = trend.times_us;
  if (trend.outcome == TrendOutcome::kRegressed || (is_current && times.back())) return;
  const std::size_t last = trend.levels.back().last_run;
  const bool had_lasted =
      times.size() - std::count(times.begin(), times.end(), std::nullopt) >= kLastingRuns;
  const bool is_owed = is_current && last >= first_run && (had_lasted || last + 2 == times.size());
  trend.outcome = is_owed ? TrendOutcome::kMissing : TrendOutcome::kRetired;
  trend.reason = is_owed ? "is missing from the newest run" : "";
}

class HistoryBuilder {
 public:
  HistoryBuilder(const DatedRuns& all, const HistoryCriteria& criteria, std::size_t cases)
      : all_(all), criteria_(criteria), cases_(cases) {}

  void add(const RunSeries& series, TimesByCase&& times) {
    HistorySeries& own = history.series.emplace_back(HistorySeries{series.name});
    for (const DatedRun* const run : series.runs) own.runs.push_back(run->record);
    const std::size_t first_run = std::ranges::count_if(
        series.runs, [&](const DatedRun* run) { return run->started < criteria_.since; });
    std::vector<CaseNoise> noises;
    for (const auto& [item, times_us] : times) noises.push_back(noise_of(times_us));
    pool_noise(noises);
    for (auto& [item, times_us] : times) {
      const auto& [id, bytes] = all_.cases()[item];
      JudgedTrend judged =
          judge_trend(id, std::move(times_us), noises[own.cases.size()],
                      {tolerance_at(criteria_.tolerances, bytes), cases_, first_run});
      judge_absence(judged.trend, series.is_current, first_run);
      if (judged.ends_oddly && series.is_current && judged.trend.times_us.back())
        odd_cases.push_back(id);
      for (const LevelChange& change : judged.changes) {
        const CaseRuns runs{series.runs, judged.trend.times_us, item};
        const HistorySeries::Run& first = own.runs[change.first];
        history.changes.push_back(
            {.id = id,
             .series = series.name,
             .run = change.first,
             .started = first.started,
             .labels = first.labels,
             .labels_before = own.runs[runs.before(change.first)].labels,
             .drifted_until = change.last == change.first ? "" : own.runs[change.last].started,
             .ratio = change.to / change.from,
             .before_us = change.from,
             .after_us = change.to,
             .accepted = change.last <= first_run,
             .differences = differences_across(runs, change.first, change.last)});
      }
      own.cases.push_back(std::move(judged.trend));
    }
  }

  History history;
  std::vector<std::string> odd_cases;

 private:
  const DatedRuns& all_;
  const HistoryCriteria& criteria_;
  std::size_t cases_;
};

/// When a case's largest slowdown that counts began.
std::string onset_text(const History& history, const std::string& series, const std::string& id) {
  const LastingChange* largest = nullptr;
  for (const LastingChange& change : history.changes) {
    if (change.id == id && change.series == series && !change.accepted &&
        change.ratio > (largest != nullptr ? largest->ratio : 1))
      largest = &change;
  }
  if (largest == nullptr) return "";
  if (!largest->drifted_until.empty()) return ", by a drift since " + largest->started;
  return fmt::format(", since {}{}", largest->started,
                     largest->labels.empty() ? "" : " (" + labels_text(largest->labels) + ")");
}

Conclusion conclusion_of_trends(const History& history) {
  std::vector<std::pair<const HistorySeries*, const CaseTrend*>> cases;
  for (const HistorySeries& series : history.series) {
    for (const CaseTrend& trend : series.cases)
      if (trend.outcome != TrendOutcome::kRetired) cases.emplace_back(&series, &trend);
  }
  if (cases.empty()) return {Verdict::kInconclusive, "no run has a time"};
  const auto [series, worst] = std::ranges::max(cases, {}, [](const auto& entry) {
    return std::pair(entry.second->outcome, entry.second->present_us / entry.second->best_us);
  });
  if (worst->outcome <= TrendOutcome::kChanged) {
    std::size_t runs = 0;
    for (const HistorySeries& each : history.series) runs += each.runs.size();
    return {Verdict::kPass,
            fmt::format("no regression in {} over {}, with {}", counted(cases.size(), "case"),
                        counted(runs, "run"), counted(history.changes.size(), "lasting change"))};
  }
  const bool is_slow = worst->outcome == TrendOutcome::kRegressed;
  const auto alike = std::ranges::count(cases, worst->outcome,
                                        [](const auto& entry) { return entry.second->outcome; });
  return {is_slow ? Verdict::kSlow : Verdict::kInconclusive,
          fmt::format("{} {}{}{}{}", worst->id, worst->reason,
                      is_slow ? onset_text(history, series->name, worst->id) : "",
                      history.series.size() > 1 ? ", on " + series->name : "",
                      alike > 1 ? fmt::format("; {} of {} cases are {}", alike, cases.size(),
                                              name_of(worst->outcome))
                                : "")};
}

/// What the newest runs say of themselves overrules the trends where it is graver.
void add_own_verdicts(Report& report, const std::vector<const DatedRun*>& newest) {
  for (const DatedRun* const run : newest) {
    Conclusion own{run->record.verdict, run->summary};
    if (run->times.empty() && own.verdict <= Verdict::kUnchecked)
      own = {Verdict::kInconclusive, "it has no times"};
    if (own.verdict <= report.verdict) continue;
    report.verdict = own.verdict;
    if (own.verdict == Verdict::kUnchecked) {
      report.summary += ", but the newest results were not checked";
      continue;
    }
    report.summary = fmt::format("the newest run, {} of {}, says: {}", run->record.source,
                                 run->record.started, own.summary);
  }
}

/// Dropping a whole sweep must not be a way to pass either, and its last run still speaks for it.
void add_overdue_sweeps(Report& report, const std::vector<RunSeries>& series,
                        const HistoryCriteria& criteria, std::vector<const DatedRun*>& newest) {
  for (const RunSeries& own : series) {
    const DatedRun* const last = own.runs.back();
    if (!own.is_overdue || own.runs.size() < kLastingRuns || last->started < criteria.since)
      continue;
    newest.push_back(last);
    if (report.verdict >= Verdict::kInconclusive) continue;
    Conclusion{Verdict::kInconclusive,
               fmt::format("the sweep '{}' has not run since {}; a later --since accepts that",
                           own.name, last->record.started)}
        .write_to(report);
  }
}

void warn_of_older_failures(Report& report, const DatedRuns& all,
                            const std::vector<const DatedRun*>& newest) {
  std::vector<std::string> failed;
  for (const DatedRun& run : all.runs()) {
    if ((run.record.verdict >= Verdict::kError || run.times.empty()) &&
        std::ranges::count(newest, &run) == 0)
      failed.push_back(fmt::format("{} ({})", run.record.source, name_of(run.record.verdict)));
  }
  if (!failed.empty())
    report.setup.warnings.push_back("older runs that failed or have no times: " + listed(failed));
}

}  // namespace

Report judge_history(const DatedRuns& all, const HistoryCriteria& criteria) {
  for (const SizeTolerance& tolerance : criteria.tolerances) {
    const auto is_within = [&](const auto& item) { return has_size(tolerance, item.bytes); };
    if (tolerance.sizes && !all.cases().empty() && std::ranges::none_of(all.cases(), is_within))
      throw UsageError("--tolerance for {} to {} bytes matches no case", tolerance.sizes->first,
                       tolerance.sizes->second);
  }
  const std::vector<RunSeries> series = series_of(all);
  std::vector<TimesByCase> times;
  std::ranges::transform(series, std::back_inserter(times), times_by_case);
  std::size_t cases = 0;
  for (const TimesByCase& own : times) cases += own.size();
  HistoryBuilder builder(all, criteria, cases);
  for (std::size_t i = 0; i < series.size(); ++i) builder.add(series[i], std::move(times[i]));

  Report report;
  History& history = report.history.emplace(std::move(builder.history));
  std::ranges::stable_sort(history.changes, std::greater{}, &LastingChange::started);
  history.since = criteria.since ? iso_date(*criteria.since) : "";
  history.method = fmt::format(
      "change points by the biweight loss, each confirmed by a test that allows for {}; a level "
      "lasts for {} runs or more",
      counted(cases, "case"), kLastingRuns);
  conclusion_of_trends(history).write_to(report);
  if (report.verdict < Verdict::kSlow &&
      std::ranges::max_element(all.runs(), {}, &DatedRun::started)->started < criteria.since)
    Conclusion{Verdict::kInconclusive, "there is no run since " + history.since}.write_to(report);
  std::vector<const DatedRun*> newest = newest_runs(all, series);
  add_overdue_sweeps(report, series, criteria, newest);
  const DatedRun* latest = nullptr;
  for (const DatedRun& run : all.runs()) {
    if (run.started <= criteria.present && (latest == nullptr || run.started >= latest->started))
      latest = &run;
  }
  if (latest != nullptr) newest.push_back(latest);
  add_own_verdicts(report, newest);

  warn_of_older_failures(report, all, newest);
  for (const RunSeries& own : series) {
    if (own.is_current) continue;
    report.setup.warnings.push_back(
        fmt::format("the series '{}' ended at {}", own.name, own.runs.back()->record.started));
  }
  if (!builder.odd_cases.empty())
    report.setup.warnings.push_back("one odd run is no change, but the newest was far slower in " +
                                    listed(builder.odd_cases));
  return report;
}

}  // namespace collbench
