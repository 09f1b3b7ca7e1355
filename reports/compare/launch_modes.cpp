#include "reports/compare/launch_modes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "reports/compare/shift.h"
#include "reports/records/statistics.h"

namespace collbench {
namespace {

// Fewer launches than these often look like two modes by chance.
constexpr std::size_t kFewestForModes = 20;
constexpr std::size_t kFewestInMode = 5;

/// How many of the sorted levels are fast: the split with the least absolute deviation from the
/// two medians, which an odd launch hardly moves.
std::size_t best_split(const std::vector<double>& sorted) {
  std::vector<double> sums(sorted.size() + 1);
  std::partial_sum(sorted.begin(), sorted.end(), sums.begin() + 1);
  const auto deviation = [&](std::size_t first, std::size_t end) {
    const std::size_t half = (end - first) / 2;
    return (sums[end] - sums[end - half]) - (sums[first + half] - sums[first]);
  };
  const auto cost = [&](std::size_t split) {
    return deviation(0, split) + deviation(split, sorted.size());
  };
  std::size_t best = 1;
  for (std::size_t split = 2; split < sorted.size(); ++split) {
    if (cost(split) < cost(best)) best = split;
  }
  return best;
}

/// Four in five of a mode's launches must be within a quarter of the way to the other mode.
bool is_clear_mode(std::span<const double> sorted, double distance) {
  const double centre = quantile(sorted, 0.5);
  const auto near = std::ranges::count_if(
      sorted, [&](double level) { return std::abs(level - centre) < distance / 4; });
  return sorted.size() >= kFewestInMode && 5 * near >= 4 * std::ssize(sorted);
}

std::optional<SideModes> modes_of_side(std::span<const double> levels) {
  if (levels.size() < kFewestForModes) return {};
  std::vector<double> sorted(levels.begin(), levels.end());
  std::ranges::sort(sorted);
  const std::span<const double> fast = std::span(sorted).first(best_split(sorted));
  const std::span<const double> slow = std::span(sorted).subspan(fast.size());
  SideModes modes{{}, slow.size(), quantile(slow, 0.5) - quantile(fast, 0.5)};
  if (!is_clear_mode(fast, modes.distance) || !is_clear_mode(slow, modes.distance)) return {};
  for (const double level : levels) modes.is_slow.push_back(level > fast.back());
  return modes;
}

}  // namespace

// Agresti and Caffo's bound, which adds a launch of each mode to each side.
double LaunchModes::most_growth_of_slow_share(double risk) const {
  const auto share_and_variance = [](const SideModes& side) {
    const auto launches = static_cast<double>(side.is_slow.size() + 2);
    const double share = static_cast<double>(side.slow_launches + 1) / launches;
    return std::pair(share, share * (1 - share) / launches);
  };
  const auto [before, before_variance] = share_and_variance(baseline);
  const auto [after, after_variance] = share_and_variance(candidate);
  return after - before + normal_quantile(risk) * std::sqrt(before_variance + after_variance);
}

std::optional<LaunchModes> find_modes(std::span<const double> baseline_levels,
                                      std::span<const double> candidate_levels) {
  std::optional<SideModes> before = modes_of_side(baseline_levels);
  std::optional<SideModes> after = modes_of_side(candidate_levels);
  if (!before || !after) return {};
  // Otherwise the two were split at unlike places, or the change is in one mode only.
  const auto [nearer, farther] = std::minmax(before->distance, after->distance);
  if (farther > 1.25 * nearer) return {};
  return LaunchModes{std::move(*before), std::move(*after)};
}

}  // namespace collbench
