#include "reports/history/runs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <iterator>
#include "base/dates.h"
#include "base/hash.h"
#include "base/text.h"
#include "reports/compare/setups.h"
#include "reports/records/step_time.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

/// A run that was interrupted lacks cases, and may have found wrong data before that.
Conclusion own_conclusion(const Report& report) {
  if (has_wrong_data(report)) return {Verdict::kWrong, report.summary};
  for (const std::string& warning : report.setup.warnings) {
    if (report.verdict < Verdict::kError && warning.starts_with(kLostRunWarning))
      return {Verdict::kError, warning};
  }
  if (report.verdict == Verdict::kIncomplete) return {Verdict::kInconclusive, report.summary};
  if (report.verdict <= Verdict::kUnchecked && report.setup.shared_gpu)
    return {Verdict::kInconclusive, "its ranks shared a GPU, so its times mean nothing"};
  return {report.verdict, report.summary};
}

/// Runs of the same second stay in the order in which they were added.
bool is_earlier(const DatedRun* a, const DatedRun* b) {
  return std::pair(a->started, a) < std::pair(b->started, b);
}

/// Sets of cases, which grow as runs link them.
class LinkedCases {
 public:
  explicit LinkedCases(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::uint32_t root(std::uint32_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  void link(const DatedRun& run) {
    const std::uint32_t first = root(run.times.front().item);
    for (const DatedRun::Time& time : run.times) parents_[root(time.item)] = first;
  }

 private:
  std::vector<std::uint32_t> parents_;
};

/// The longest of its last few gaps between runs, so that a weekend is not its end.
std::chrono::seconds longest_recent_gap(const RunSeries& series) {
  constexpr std::size_t kGaps = 7;
  std::chrono::seconds longest{0};
  const auto& runs = series.runs;
  for (std::size_t i = runs.size() - std::min(runs.size() - 1, kGaps); i < runs.size(); ++i)
    longest = std::max(longest, runs[i]->started - runs[i - 1]->started);
  return longest;
}

}  // namespace

void DatedRuns::add(const Report& report, std::chrono::sys_seconds started) {
  const auto [verdict, summary] = own_conclusion(report);
  DatedRun::Conditions conditions{unlike_aspects_text(report.setup), lesser_aspects(report.setup),
                                  hosts_of(report.setup)};
  DatedRun run{started,
               {iso_date(started), report.source, verdict, report.setup.labels},
               summary,
               !report.setup.started.empty()};
  run.content = derive(report.setup.seed,
                       fmt::format("{} {} {}", conditions.setup, name_of(verdict), summary));
  const auto add_time = [&](const Result& result) {
    const bool is_timed = result.status <= Status::kSlow && result.status != Status::kSkipped;
    if (!result.figures || !is_timed || report.setup.shared_gpu) return;
    const auto [place, is_new] = places_.try_emplace(result.id, cases_.size());
    if (is_new) cases_.push_back({result.id, nominal_bytes(result, report.setup)});
    const double time = std::clamp(result.figures->time_us.median, 1e-6, 1e12);
    run.times.push_back({place->second, static_cast<std::uint32_t>(result.calls_per_sample), time});
    // A report keeps eight digits of a time, and a log must match its own import.
    run.content = derive(run.content, fmt::format("{} {:.8g}", place->second, time));
  };
  std::ranges::for_each(report.results, add_time);
  if (const auto step = step_result(report)) add_time(*step);
  const bool is_as_before = !runs_.empty() && *runs_.back().conditions == conditions;
  run.conditions = is_as_before ? runs_.back().conditions
                                : std::make_shared<DatedRun::Conditions>(std::move(conditions));
  runs_.push_back(std::move(run));
}

std::vector<std::string> DatedRuns::drop_repeats() {
  std::ranges::stable_sort(
      runs_, {}, [](const DatedRun& run) { return std::pair(!run.is_self_dated, run.started); });
  std::map<std::uint64_t, std::set<std::chrono::sys_seconds>> dates_by_content;
  std::map<std::uint64_t, int> counts;
  for (const DatedRun& run : runs_) ++counts[run.content];
  std::vector<DatedRun> kept;
  std::vector<std::string> dropped;
  for (DatedRun& run : runs_) {
    auto& dates = dates_by_content[run.content];
    // One or two figures of few digits come out equal on many nights.
    const bool is_chance = run.times.size() < 3 && counts[run.content] > 2;
    const bool is_copy = !run.is_self_dated && !run.times.empty() && !dates.empty() && !is_chance;
    if (is_copy || !dates.insert(run.started).second) {
      dropped.push_back(run.record.source);
    } else {
      kept.push_back(std::move(run));
    }
  }
  runs_ = std::move(kept);
  return dropped;
}

std::vector<RunSeries> series_of(const DatedRuns& all) {
  std::map<std::string, std::vector<const DatedRun*>> by_setup;
  for (const DatedRun& run : all.runs())
    if (!run.times.empty()) by_setup[run.conditions->setup].push_back(&run);
  std::vector<RunSeries> series;
  for (auto& [setup, runs] : by_setup) {
    std::ranges::sort(runs, is_earlier);
    LinkedCases links(all.cases().size());
    for (const DatedRun* const run : runs) links.link(*run);
    std::map<std::uint32_t, std::vector<const DatedRun*>> sweeps;
    for (const DatedRun* const run : runs) sweeps[links.root(run->times[0].item)].push_back(run);
    for (auto& [root, own] : sweeps) {
      const std::string& first = all.cases()[own.front()->times.front().item].id;
      series.push_back(
          {sweeps.size() == 1 ? setup : fmt::format("{}, from {}", setup, first), std::move(own)});
    }
  }
  std::ranges::sort(series, [](const RunSeries& a, const RunSeries& b) {
    return is_earlier(b.runs.back(), a.runs.back());
  });
  for (RunSeries& own : series) {
    const RunSeries& newest = series.front();
    const auto idle = newest.runs.back()->started - own.runs.back()->started;
    // It has ended once it has missed two turns, and the newest series has had a turn more.
    const bool is_overtaken =
        newest.runs.size() > 1 && is_earlier(own.runs.back(), newest.runs.end()[-2]);
    own.is_current = !is_overtaken || idle <= 2 * longest_recent_gap(own);
    own.is_overdue = std::ranges::any_of(series, [&](const RunSeries& other) {
      const DatedRun& theirs = *other.runs.back();
      return theirs.conditions->setup == own.runs.back()->conditions->setup &&
             2 * (theirs.started - own.runs.back()->started) > 3 * longest_recent_gap(own);
    });
  }
  return series;
}

std::vector<const DatedRun*> newest_runs(const DatedRuns& all,
                                         const std::vector<RunSeries>& series) {
  std::vector<const DatedRun*> lasts;
  for (const RunSeries& own : series)
    if (own.is_current) lasts.push_back(own.runs.back());
  std::vector<const DatedRun*> newest;
  for (const RunSeries& own : series) {
    std::ranges::copy_if(own.runs, std::back_inserter(newest), [&](const DatedRun* run) {
      return own.is_current && run->started == own.runs.back()->started;
    });
  }
  for (const DatedRun& run : all.runs()) {
    if (!run.times.empty()) continue;
    // A run that failed early may not have known its set-up, and may then be of any series.
    const auto is_alike = [&](const DatedRun* last) {
      return last->conditions->setup == run.conditions->setup;
    };
    const bool is_known = std::ranges::any_of(lasts, is_alike);
    const auto awaits_a_run = [&](const DatedRun* last) {
      return (!is_known || is_alike(last)) && last->started <= run.started;
    };
    if (lasts.empty() || std::ranges::any_of(lasts, awaits_a_run)) newest.push_back(&run);
  }
  // Of several failures in a row, the latest says how things stand.
  std::ranges::sort(newest, [](const DatedRun* a, const DatedRun* b) { return is_earlier(b, a); });
  std::set<std::string_view> failed;
  std::erase_if(newest, [&](const DatedRun* run) {
    return run->times.empty() && !failed.insert(run->conditions->setup).second;
  });
  return newest;
}

}  // namespace collbench
