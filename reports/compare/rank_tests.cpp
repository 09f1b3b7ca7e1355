#include "reports/compare/rank_tests.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

namespace collbench {
namespace {

// Of each risk. The rank-sum test has the rest.
constexpr double kPairedShare = 0.2;
constexpr double kWithinModesShare = 0.3;

/// The estimate is that of the narrower.
Shift closer_bounds(const Shift& a, const Shift& b) {
  if (!a.low || !a.high || !b.low || !b.high) return a;
  const double low = std::max(*a.low, *b.low);
  const double high = std::max(low, std::min(*a.high, *b.high));
  return {std::clamp(*b.high - *b.low < *a.high - *a.low ? b.estimate : a.estimate, low, high), low,
          high};
}

}  // namespace

RankTests::RankTests(Risks risks, bool is_paired, std::optional<LaunchModes> modes)
    : risks_(risks),
      is_paired_(is_paired),
      modes_(std::move(modes)),
      apart_share_(1 - (is_paired ? kPairedShare : 0) - (modes_ ? kWithinModesShare : 0)),
      apart_(finder_with(apart_share_)),
      paired_(finder_with(kPairedShare)) {}

Shift RankTests::run(const CaseLaunches& before, const CaseLaunches& after) {
  Shift shift = apart_.between(before.log_times, after.log_times);
  if (modes_) {
    Shift within = within_modes(*modes_, before, after, shift.estimate);
    if (modes_->most_growth_of_slow_share(risks_.high) > kMostGrowthOfSlowShare)
      within.high = shift.high;
    shift = closer_bounds(shift, within);
  }
  if (!is_paired_ || before.launches != after.launches) return shift;
  std::vector<double> differences = after.log_times;
  std::ranges::transform(differences, before.log_times, differences.begin(), std::minus{});
  return closer_bounds(shift, paired_.of_pairs(differences));
}

ShiftFinder RankTests::finder_with(double share) const {
  return ShiftFinder({share * risks_.low, share * risks_.high});
}

/// The bounds reach at least to `overall`, the estimate from all launches. So modes can confirm
/// what that says, and never overrule it.
Shift RankTests::within_modes(const LaunchModes& modes, const CaseLaunches& before,
                              const CaseLaunches& after, double overall) const {
  std::array<Stratum, 2> strata;
  for (std::size_t i = 0; i < before.launches.size(); ++i)
    strata.at(modes.baseline.is_slow[before.launches[i]]).before.push_back(before.log_times[i]);
  for (std::size_t i = 0; i < after.launches.size(); ++i)
    strata.at(modes.candidate.is_slow[after.launches[i]]).after.push_back(after.log_times[i]);
  const auto lacks_a_side = [](const Stratum& s) { return s.before.empty() || s.after.empty(); };
  if (std::ranges::any_of(strata, lacks_a_side)) return {overall};
  const Shift shift = finder_with(kWithinModesShare).within(strata);
  if (!shift.low || !shift.high) return {overall};
  return {overall, std::min(*shift.low, overall), std::max(*shift.high, overall)};
}

}  // namespace collbench
