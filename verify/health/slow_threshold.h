#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace collbench {

/// One test of one group.
struct Measurement {
  double time_us = 0;
  bool is_wrong = false;
};

struct SpeedCriteria {
  double tolerance = 0.1;
  std::optional<double> slowest_us = {};  ///< The user's limit.
  bool all_pairs = false;
};

/// What a fleet's groups typically take, and how much longer is slow.
struct SlowThreshold {
  double typical_us = 0;
  double margin = 0;
  double slowest_us = 0;

  bool is_slow(double time_us) const { return time_us > slowest_us; }
};

/// From the median and the median absolute deviation of the times' logarithms. A limit that the
/// fleet as a whole breaks singles nobody out, and is left aside. `times_us` must not be empty.
SlowThreshold slow_threshold_of(const std::vector<double>& times_us, const SpeedCriteria& criteria);

enum class UnitStatus : std::uint8_t { kDoubtful, kGood, kSlow, kWrong };

/// Nothing is called slow on fewer slow tests than this.
constexpr int kSlowTests = 6;

}  // namespace collbench
