#pragma once

#include <optional>

#include "reports/compare/launch_modes.h"
#include "reports/compare/launch_spread.h"
#include "reports/compare/shift.h"

namespace collbench {

/// Each rank test cancels another kind of noise. This runs those that apply, shares the risks
/// between them, and takes the closest of each bound.
///
/// - The rank-sum test always applies.
/// - Pairs cancel a drift, but double the noise of launches that fall into modes at random.
/// - Comparing within modes cancels that noise, but is blind to how often each mode comes.
class RankTests {
 public:
  /// Comparing within modes helps a pass only where the slow mode's share of the launches is shown
  /// to have grown by less than this.
  static constexpr double kMostGrowthOfSlowShare = 0.2;

  RankTests(Risks risks, bool is_paired, std::optional<LaunchModes> modes);

  int launches_to_flag() const { return launches_needed(apart_share_ * risks_.low); }

  Shift run(const CaseLaunches& before, const CaseLaunches& after);

 private:
  ShiftFinder finder_with(double share) const;
  Shift within_modes(const LaunchModes& modes, const CaseLaunches& before,
                     const CaseLaunches& after, double overall) const;

  Risks risks_;
  bool is_paired_;
  std::optional<LaunchModes> modes_;
  double apart_share_;
  ShiftFinder apart_;
  ShiftFinder paired_;
};

}  // namespace collbench
