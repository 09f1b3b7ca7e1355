#pragma once

// Launches often fall into a fast and a slow mode, as where their ranks land decides all of their
// times. How many of each a side happened to draw is then most of the noise.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace collbench {

/// The launches of one side.
struct SideModes {
  std::vector<bool> is_slow;  ///< By launch.
  std::size_t slow_launches = 0;
  double distance = 0;  ///< Between the two modes' median levels.
};

struct LaunchModes {
  SideModes baseline;
  SideModes candidate;

  /// An upper bound on the candidate's share of slow launches less the baseline's.
  double most_growth_of_slow_share(double risk) const;
};

/// A launch's level is the mean logarithm of its times. The result is empty unless both sides
/// clearly have two modes, equally far apart.
///
/// Each side is split by its own levels alone. A regression that multiplies any of the times, or
/// all of them, therefore moves no launch to another mode, and so cannot be taken for one.
std::optional<LaunchModes> find_modes(std::span<const double> baseline_levels,
                                      std::span<const double> candidate_levels);

}  // namespace collbench
