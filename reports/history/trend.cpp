#include "reports/history/trend.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "reports/history/segmentation.h"

namespace collbench {
namespace {

/// The lowest level from the value `first` on.
double best_level(const std::vector<LevelSegment>& levels, std::size_t first) {
  double best = levels.back().last;
  for (const LevelSegment& level : levels) {
    if (level.end > first)
      best = std::min({best, level.at(std::max(level.begin, first)), level.last});
  }
  return best;
}

/// Why the runs cannot clear a case in which they show no regression; empty if they can.
std::string doubt_about(std::size_t runs, std::size_t slow_at_end, double noise, double tolerance) {
  if (runs < 2 * kLastingRuns)
    return fmt::format("has {}, and a verdict needs {}", counted(runs, "run"), 2 * kLastingRuns);
  if (slow_at_end > 1)
    return fmt::format("was far slower in its last {} runs, which is too few to call that lasting",
                       slow_at_end);
  // With fewer, the 95% bound on one half of the runs against the other is beyond the tolerance.
  const double needed = std::ceil(std::pow(2 * 1.645 * noise / tolerance, 2));
  if (needed <= static_cast<double>(runs)) return {};
  return fmt::format("varies by {:.0f}% from run to run, so this tolerance needs about {:.0f} runs",
                     100 * noise, needed);
}

}  // namespace

JudgedTrend judge_trend(std::string id, std::vector<std::optional<double>> times_us,
                        CaseNoise noise, const TrendTerms& terms) {
  std::vector<double> values;
  std::vector<std::size_t> runs;
  for (std::size_t run = 0; run < times_us.size(); ++run) {
    const std::optional<double>& time = times_us[run];
    if (!time) continue;
    values.push_back(std::log(*time));
    runs.push_back(run);
  }
  const double tolerance = std::log1p(terms.tolerance);
  const double measured_noise = noise.deviation;
  // Times that were printed with few digits may not vary at all.
  noise.deviation = std::max(measured_noise, std::clamp(tolerance / 16, 1e-6, 0.01));
  const std::vector<LevelSegment> levels = lasting_levels(values, noise, terms.cases);
  const double present = levels.back().last;
  const double best =
      best_level(levels, std::ranges::lower_bound(runs, terms.first_run) - runs.begin());

  JudgedTrend judged{{.id = std::move(id),
                      .tolerance = terms.tolerance,
                      .present_us = std::exp(present),
                      .best_us = std::exp(best),
                      .noise = measured_noise,
                      .times_us = std::move(times_us)}};
  CaseTrend& trend = judged.trend;
  for (const auto& [begin, end, first, last] : levels)
    trend.levels.push_back({runs[begin], runs[end - 1], std::exp(first), std::exp(last)});
  for (const auto& [first, last, from, to] : changes_over(levels, tolerance))
    judged.changes.push_back({runs[first], runs[last], std::exp(from), std::exp(to)});

  const double far = std::max(best + tolerance, present + 5 * noise.deviation);
  const std::size_t slow_at_end =
      std::find_if(values.rbegin(), values.rend(), [&](double value) { return value <= far; }) -
      values.rbegin();
  judged.ends_oddly = slow_at_end == 1 && values.size() >= 2 * kLastingRuns;
  if (present - best > tolerance) {
    trend.outcome = TrendOutcome::kRegressed;
    trend.reason = fmt::format("is {:.0f}% slower than it was, over the tolerance of {:.4g}%",
                               100 * std::expm1(present - best), 100 * terms.tolerance);
    return judged;
  }
  trend.reason = doubt_about(values.size(), slow_at_end, measured_noise, tolerance);
  trend.outcome = !trend.reason.empty()    ? TrendOutcome::kInconclusive
                  : judged.changes.empty() ? TrendOutcome::kUnchanged
                                           : TrendOutcome::kChanged;
  return judged;
}

}  // namespace collbench
