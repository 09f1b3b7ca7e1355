#include "reports/history/segmentation.h"

#include <algorithm>
#include <limits>

namespace collbench {
namespace {

// Both are in variances. No value costs more than one that is three deviations away, so a change
// takes two such values, and a change and its return take three.
constexpr double kLargestLoss = 9;
constexpr double kChangePenalty = 11;

/// Some of the values, at least a quarter of `noise` apart, and few enough to keep the search
/// linear.
std::vector<double> levels_to_try(std::span<const double> values, double noise) {
  constexpr std::size_t kMostLevels = 256;
  std::vector<double> levels(values.begin(), values.end());
  std::sort(levels.begin(), levels.end());
  for (double gap = noise / 4;; gap *= 1.5) {
    const auto is_near = [&](double kept, double next) { return next - kept < gap; };
    std::size_t last = 0;
    for (const double level : levels)
      if (!is_near(levels[last], level)) levels[++last] = level;
    levels.resize(last + 1);
    if (levels.size() <= kMostLevels) return levels;
  }
}

}  // namespace

std::vector<std::size_t> candidate_changes(std::span<const double> values, double noise) {
  /// The cheapest cut of the values so far, by where its last segment begins.
  struct Cut {
    double cost = std::numeric_limits<double>::infinity();
    std::size_t begin = 0;
  };
  if (values.size() < 2 * kLastingRuns) return {};
  const std::vector<double> levels = levels_to_try(values, noise);
  std::vector<Cut> by_level(levels.size());
  std::vector<Cut> by_end(values.size() + 1);
  by_end.front().cost = 0;
  const double precision = 1 / (noise * noise);
  for (std::size_t end = kLastingRuns; end <= values.size(); ++end) {
    const std::size_t begin = end - kLastingRuns;
    for (std::size_t row = 0; row < levels.size(); ++row) {
      const auto loss = [&](std::size_t i) {
        const double away = values[i] - levels[row];
        return std::min(away * away * precision, kLargestLoss);
      };
      Cut fresh{by_end[begin].cost + kChangePenalty, begin};
      for (std::size_t i = begin; i + 1 < end; ++i) fresh.cost += loss(i);
      Cut& own = by_level[row];
      if (fresh.cost < own.cost) own = fresh;
      own.cost += loss(end - 1);
      if (own.cost < by_end[end].cost) by_end[end] = own;
    }
  }
  std::vector<std::size_t> changes;
  for (std::size_t at = by_end.back().begin; at > 0; at = by_end[at].begin) changes.push_back(at);
  std::reverse(changes.begin(), changes.end());
  return changes;
}

}  // namespace collbench
