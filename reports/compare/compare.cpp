#include "reports/compare/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "kernels/elements/data_type.h"
#include "reports/compare/rank_tests.h"
#include "reports/records/statistics.h"
#include "reports/records/step_time.h"
#include "reports/records/verdict.h"
#include "transports/call/collective.h"

namespace collbench {
namespace {

/// A stored result may name what this release does not know, or nothing.
template <typename Value>
std::optional<Value> value_named(const std::vector<Value>& values, std::string_view name) {
  const auto found =
      std::ranges::find_if(values, [&](Value value) { return name_of(value) == name; });
  return found == values.end() ? std::nullopt : std::optional(*found);
}

bool rounds_as_nccl_tests(const Setup& setup) {
  return setup.imported_from == "nccl-tests" || setup.imported_from == "rccl-tests" ||
         (setup.command.size() > 1 && same_name(setup.command[1], "nccl-tests"));
}

std::uint64_t size_step(const Result& result, const Setup& setup) {
  const auto collective = value_named(all_values<Collective>(), result.collective);
  const auto dtype = value_named(all_values<DataType>(), result.dtype);
  if (!collective || !dtype) return 1;
  const Traits& traits = traits_of(*collective);
  if (!traits.blocked()) return size_of(*dtype);
  std::uint64_t members = 0;
  for (const GroupResult& group : result.groups)
    members = std::max<std::uint64_t>(members, group.ranks.size());
  if (members == 0) members = std::max(setup.world_size, 1);
  return members * (rounds_as_nccl_tests(setup) && !traits.ragged ? 16 : size_of(*dtype));
}

/// A size that was rounded down counts as any that a sweep would round down to it.
struct AskedSizes {
  std::uint64_t least = 0;
  std::uint64_t most = 0;

  bool meet(const SizeTolerance& tolerance) const {
    return tolerance.sizes && tolerance.sizes->first <= most && least <= tolerance.sizes->second;
  }
};

/// One case on one side.
struct CaseSeries {
  std::vector<const Result*> results;
  std::vector<double> times_us;
  CaseLaunches logs;
  AskedSizes sizes;
};

struct ComparedSide {
  explicit ComparedSide(std::span<const Report> reports) : launches(reports.size()) {
    for (std::size_t number = 0; number < launches; ++number) {
      const Report& launch = reports[number];
      for (const Result& result : launch.results) add(result, launch.setup, number);
      if (auto step = step_result(launch))
        add(steps.emplace_back(std::move(*step)), launch.setup, number);
    }
  }

  void add(const Result& result, const Setup& setup, std::size_t launch) {
    if (!result.figures || result.status == Status::kSkipped) return;
    CaseSeries& own = series[result.id];
    if (own.results.empty()) {
      ids.push_back(result.id);
      own.sizes = {result.bytes, result.bytes + size_step(result, setup) - 1};
    }
    own.results.push_back(&result);
    own.times_us.push_back(result.figures->time_us.median);
    own.logs.log_times.push_back(std::log(own.times_us.back()));
    own.logs.launches.push_back(launch);
  }

  std::deque<Result> steps;  ///< Of replays, which have no such result of their own.
  std::size_t launches;
  std::vector<std::string_view> ids;  ///< In the order that they ran.
  std::map<std::string_view, CaseSeries> series;
};

/// From the cases that every launch of both sides has.
std::optional<LaunchModes> modes_of(const ComparedSide& before, const ComparedSide& after) {
  std::vector<std::string_view> common = before.ids;
  for (const ComparedSide* const side : {&before, &after}) {
    std::erase_if(common, [&](std::string_view id) {
      const auto found = side->series.find(id);
      return found == side->series.end() || found->second.times_us.size() != side->launches;
    });
  }
  const auto levels = [&](const ComparedSide& side) {
    std::vector<double> means(side.launches);
    for (const std::string_view id : common) {
      const auto& [log_times, launches] = side.series.at(id).logs;
      for (std::size_t i = 0; i < launches.size(); ++i)
        means[launches[i]] += log_times[i] / static_cast<double>(common.size());
    }
    return means;
  };
  return find_modes(levels(before), levels(after));
}

/// For the cases that have enough launches, and more than the candidate has.
std::map<std::string_view, PredictionInterval> spreads_of(const ComparedSide& before,
                                                          const ComparedSide& after, double risk) {
  std::vector<std::string_view> ids;
  std::vector<CaseLaunches> cases;
  for (const auto& [id, series] : before.series) {
    if (series.times_us.size() < std::max(kFewestForSpread, after.launches + 1)) continue;
    ids.push_back(id);
    cases.push_back(series.logs);
  }
  std::map<std::string_view, PredictionInterval> spreads;
  for (const PredictionInterval& interval : prediction_intervals(cases, risk))
    spreads.emplace(ids[spreads.size()], interval);
  return spreads;
}

double tolerance_for(const Criteria& criteria, AskedSizes sizes) {
  double share = 0.1;
  for (const bool is_ranged : {false, true}) {
    for (const SizeTolerance& tolerance : criteria.tolerances) {
      if (is_ranged ? sizes.meet(tolerance) : !tolerance.sizes) share = tolerance.share;
    }
  }
  return share;
}

ComparisonOutcome outcome_between(std::optional<double> low, std::optional<double> high,
                                  double tolerance) {
  using enum ComparisonOutcome;
  if (low && *low > 1 + tolerance) return kRegressed;
  if (!high || *high > 1 + tolerance) return kInconclusive;
  return *high < 1 / (1 + tolerance) ? kImproved : kUnchanged;
}

/// Gives `shift` the bounds that it lacks. Each of the candidate's launches must bear them out.
void bound_by_spread(Shift& shift, const PredictionInterval& spread, const CaseLaunches& after) {
  const auto [fastest, slowest] = std::ranges::minmax(after.log_times);
  shift.low = shift.low.value_or(fastest - spread.high);
  shift.high = shift.high.value_or(slowest - spread.low);
}

/// With no `shift`, each side has one launch, and there is nothing to test.
void judge(CaseComparison& row, const CaseSeries& after, const std::optional<Shift>& shift) {
  row.candidate_launches = static_cast<int>(after.times_us.size());
  row.candidate_us = median_of(after.times_us);
  if (!shift) {
    row.ratio = *row.candidate_us / row.baseline_us;
    row.outcome = outcome_between(row.ratio, row.ratio, row.tolerance);
    return;
  }
  row.ratio = std::exp(shift->estimate);
  if (shift->low) row.low = std::exp(*shift->low);
  if (shift->high) row.high = std::exp(*shift->high);
  row.outcome = outcome_between(row.low, row.high, row.tolerance);
}

/// Its samples are the launches.
Result merged(const CaseSeries& series) {
  Result result = *std::ranges::max(series.results, {}, &Result::status);
  const Figures one = *result.figures;
  const Times times = summarise(series.times_us, false);
  const double speed = one.time_us.median / times.median;
  result.figures = {times, one.algbw_gb_s * speed, one.busbw_gb_s * speed};
  result.samples_us = series.times_us;
  result.samples = series.times_us.size();
  result.groups.clear();
  result.calls = result.calls_checked = 0;
  for (const Result* const each : series.results) {
    result.calls += each->calls;
    result.calls_checked += each->calls_checked;
  }
  return result;
}

std::string change_text(const CaseComparison& row) {
  const std::string least = row.low ? fmt::format(" (at least {:.0f}%)", 100 * (*row.low - 1)) : "";
  return fmt::format("{:.0f}% slower{}, over the tolerance of {:.4g}%", 100 * (*row.ratio - 1),
                     least, 100 * row.tolerance);
}

/// Rank tests judge the typical launch, so they pass a candidate that is far slower now and then.
std::optional<std::string> slow_tail(const RunComparison& comparison, const ComparedSide& before,
                                     const ComparedSide& after) {
  using enum ComparisonOutcome;
  for (const CaseComparison& row : comparison.rows) {
    if (row.outcome != kUnchanged && row.outcome != kImproved) continue;
    const double factor = std::max(2.0, 1 + row.tolerance);
    const double bar = factor * std::ranges::max(before.series.at(row.id).times_us);
    const auto slow = std::ranges::count_if(after.series.at(row.id).times_us,
                                            [&](double time) { return time > bar; });
    if (slow < 2) continue;
    return fmt::format(
        "only the typical launch is judged, but in {} of the candidate's {} launches {} took over "
        "{:.3g} times as long as in any of the baseline's",
        slow, row.candidate_launches, row.id, factor);
  }
  return {};
}

/// The gravest thing that a launch says of itself, if any is worse than a pass.
std::optional<Conclusion> worst_launch(std::span<const Report> baseline,
                                       std::span<const Report> candidate) {
  std::optional<Conclusion> worst;
  for (const bool is_candidate : {true, false}) {
    for (const Report& launch : is_candidate ? candidate : baseline) {
      // A launch that was interrupted lacks cases, and the baseline's own limits are not on trial.
      Verdict verdict =
          launch.verdict == Verdict::kIncomplete ? Verdict::kInconclusive : launch.verdict;
      std::string says = launch.summary;
      for (const std::string& warning : launch.setup.warnings) {
        if (!is_candidate || verdict >= Verdict::kError || !warning.starts_with(kLostRunWarning))
          continue;
        verdict = Verdict::kError;
        says = warning;
      }
      if (has_wrong_data(launch)) verdict = Verdict::kWrong;
      if (verdict <= (worst ? worst->verdict : Verdict::kUnchecked) ||
          (!is_candidate && verdict == Verdict::kSlow))
        continue;
      worst = {verdict, fmt::format("the {}'s {} says: {}", is_candidate ? "candidate" : "baseline",
                                    launch.source, says)};
    }
  }
  return worst;
}

Conclusion conclusion_of(const RunComparison& comparison, const ComparedSide& after,
                         const std::string& shortage) {
  using enum ComparisonOutcome;
  const auto& rows = comparison.rows;
  const auto count = [&](ComparisonOutcome outcome) {
    return std::ranges::count(rows, outcome, &CaseComparison::outcome);
  };
  if (count(kMissing) == std::ssize(rows)) {
    return {Verdict::kInconclusive, fmt::format("the two sides have no measured case in common; "
                                                "the baseline has {} and the candidate {}",
                                                rows.empty() ? "none" : rows.front().id,
                                                after.ids.empty() ? "none" : after.ids.front())};
  }
  const CaseComparison& worst = *std::ranges::max_element(
      rows, {}, [](const auto& row) { return std::pair(row.outcome, row.ratio); });
  const std::string more = count(worst.outcome) > 1 ? fmt::format("; so for {} of {} cases",
                                                                  count(worst.outcome), rows.size())
                                                    : "";
  if (worst.outcome == kRegressed)
    return {Verdict::kSlow, fmt::format("{} is {}{}", worst.id, change_text(worst), more)};
  if (worst.outcome == kMissing)
    return {Verdict::kInconclusive,
            fmt::format("the candidate did not measure {}{}", worst.id, more)};
  if (worst.outcome == kInconclusive) {
    return {
        Verdict::kInconclusive,
        !shortage.empty()
            ? shortage
            : fmt::format("{} may or may not be within the tolerance{}; more launches would tell",
                          worst.id, more)};
  }
  return {
      Verdict::kPass,
      fmt::format("no regression in {}{}", counted(rows.size(), "case"),
                  count(kImproved) > 0 ? fmt::format(", and {} improved", count(kImproved)) : "")};
}

constexpr const char* kPlainMethod =
    "one launch a side, so the tolerance is a plain threshold and no significance is claimed; "
    "'collbench repeat' and 'collbench gate' give that";

std::string risk_text() {
  return fmt::format("with a {:g}% risk of any false alarm and as much of passing a regression",
                     100 * kRisk);
}

std::string spread_method(std::size_t before, std::size_t after) {
  const double least_risk = 1 / static_cast<double>(before + 1);
  return fmt::format(
      "{} against the spread of {} launches, {}{}",
      after == 1 ? "one launch" : fmt::format("each of {} launches", after), before, risk_text(),
      least_risk > kRisk
          ? fmt::format(" if the noise is normal, and at most 1 in {} if not", before + 1)
          : "");
}

std::string rank_method(std::size_t before, std::size_t after, bool is_paired,
                        const std::optional<LaunchModes>& modes) {
  return fmt::format(
      "{}{}, {}",
      is_paired
          ? fmt::format("rank-sum and signed-rank tests on {} of launches", counted(after, "pair"))
          : fmt::format("rank-sum test on {} and {} launches", before, after),
      modes
          ? fmt::format(", and within a fast and a slow mode ({} of the baseline's were slow, and "
                        "{} of the candidate's)",
                        modes->baseline.slow_launches, modes->candidate.slow_launches)
          : "",
      risk_text());
}

}  // namespace

Report compare(std::span<const Report> baseline, std::span<const Report> candidate,
               const Criteria& criteria) {
  Report report{.setup = candidate.front().setup};
  report.setup.workload.reset();
  RunComparison& comparison = report.comparison.emplace(
      RunComparison{.differences = differences_between(baseline, candidate, criteria.allowed)});
  const ComparedSide before(baseline);
  const ComparedSide after(candidate);
  for (const SizeTolerance& tolerance : criteria.tolerances) {
    const auto is_within = [&](const auto& entry) { return entry.second.sizes.meet(tolerance); };
    if (tolerance.sizes && !before.ids.empty() && std::ranges::none_of(before.series, is_within))
      throw UsageError("--tolerance for {} to {} bytes matches no case of the baseline",
                       tolerance.sizes->first, tolerance.sizes->second);
  }
  // Any one case can raise an alarm, so they share that risk. A pass needs them all, so they need
  // not.
  const Risks risks{
      criteria.risk / static_cast<double>(std::max<std::size_t>(before.ids.size(), 1)),
      criteria.risk};
  const std::optional<LaunchModes> modes = modes_of(before, after);
  RankTests tests(risks, criteria.is_paired, modes);
  const auto spreads = spreads_of(before, after, criteria.risk);
  std::optional<std::size_t> fewest_in_spread;
  bool is_plain = !criteria.is_paired;
  bool is_short = false;
  for (const std::string_view id : before.ids) {
    const CaseSeries& old = before.series.at(id);
    CaseComparison& row = comparison.rows.emplace_back(
        CaseComparison{.id = std::string(id),
                       .tolerance = tolerance_for(criteria, old.sizes),
                       .baseline_launches = static_cast<int>(old.times_us.size()),
                       .baseline_us = median_of(old.times_us)});
    const auto found = after.series.find(id);
    // A case that most of the candidate's launches lack, where the baseline's do not, is missing
    // too.
    if (found == after.series.end() || 2 * found->second.times_us.size() * baseline.size() <
                                           old.times_us.size() * candidate.size())
      continue;
    const CaseLaunches& own = found->second.logs;
    std::optional<Shift> shift;
    if (criteria.is_paired || old.times_us.size() + own.launches.size() > 2)
      shift = tests.run(old.logs, own);
    if (shift && !shift->low && spreads.contains(id)) {
      bound_by_spread(*shift, spreads.at(id), own);
      fewest_in_spread = std::min(fewest_in_spread.value_or(before.launches), old.times_us.size());
    }
    judge(row, found->second, shift);
    is_plain &= !shift;
    is_short |= shift && !row.low;
    Result& result = report.results.emplace_back(merged(found->second));
    if (row.outcome != ComparisonOutcome::kRegressed || result.status > Status::kSlow) continue;
    result.status = Status::kSlow;
    result.reason = change_text(row);
  }
  comparison.method = is_plain ? kPlainMethod
                      : fewest_in_spread
                          ? spread_method(*fewest_in_spread, after.launches)
                          : rank_method(before.launches, after.launches, criteria.is_paired, modes);
  std::string shortage;
  if (is_short)
    shortage =
        fmt::format("the launches are too few to ever flag a regression; that needs {} a side{}",
                    tests.launches_to_flag(),
                    after.launches < std::min(before.launches, kFewestForSpread)
                        ? fmt::format(", or {} of the baseline", kFewestForSpread)
                        : "");
  conclusion_of(comparison, after, shortage).write_to(report);
  if (is_short && report.summary != shortage) report.setup.warnings.push_back(shortage);
  if (const auto tail = slow_tail(comparison, before, after))
    report.setup.warnings.push_back(*tail);
  if (const auto fresh =
          std::ranges::count_if(after.ids, [&](auto id) { return !before.series.contains(id); }))
    report.setup.warnings.push_back(
        fmt::format("the baseline lacks {} of the candidate's", counted(fresh, "case")));
  if (report.verdict == Verdict::kPass &&
      std::ranges::count(candidate, Verdict::kUnchecked, &Report::verdict) > 0) {
    report.verdict = Verdict::kUnchecked;
    report.summary += ", but the candidate's results were not checked";
  }
  if (const auto own = worst_launch(baseline, candidate); own && own->verdict >= report.verdict)
    own->write_to(report);
  return report;
}

}  // namespace collbench
