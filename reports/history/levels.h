#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "reports/history/noise.h"

namespace collbench {

/// Consecutive values that keep to one level, or to one slope.
struct LevelSegment {
  std::size_t begin = 0;
  std::size_t end = 0;
  double first = 0;  ///< The level at its first value, and at its last.
  double last = 0;

  std::size_t size() const { return end - begin; }
  bool is_flat() const { return first == last; }
  double at(std::size_t index) const;
};

/// A change of level by more than the tolerance.
struct LevelChange {
  std::size_t first = 0;  ///< The first value after a step, or in a drift.
  std::size_t last = 0;   ///< Of a drift. A step has it equal to `first`.
  double from = 0;
  double to = 0;
};

/// The lasting levels of the logarithms of one case's times, of which there is at least one. Each
/// step and slope is beyond chance for a history of so many `cases`. The noise is above 0.
std::vector<LevelSegment> lasting_levels(std::span<const double> values, CaseNoise noise,
                                         std::size_t cases);

/// The steps of over `tolerance`, and the slopes and smaller steps that add up to over it. If there
/// is none, all levels are within the tolerance of each other.
std::vector<LevelChange> changes_over(std::span<const LevelSegment> levels, double tolerance);

}  // namespace collbench
