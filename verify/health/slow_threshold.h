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

struct TestRecord {
  std::vector<double> times_us;  ///< Of the tests that gave right data.
  int wrong = 0;
  std::optional<double> alone_us = {};  ///< The best of those in which nothing else ran.

  int tests() const { return static_cast<int>(times_us.size()) + wrong; }

  void add(const Measurement& measurement) {
    if (measurement.is_wrong) ++wrong;
    if (!measurement.is_wrong) times_us.push_back(measurement.time_us);
  }
};

struct SpeedCriteria {
  double tolerance = 0.1;
  std::optional<double> slowest_us = {};  ///< The user's limit.
};

/// Times that differ by less than this may do so for no fault of a host: on CPUs, an
/// all_reduce's two directions overlap by chance, and two ranks that land on one stay there.
constexpr double kGrossTolerance = 2;

/// What a fleet's groups typically take, and how much longer is slow.
struct SlowThreshold {
  double typical_us = 0;
  double noise = 0;  ///< A robust standard deviation of the times' logarithms.
  double margin = 0;
  double slowest_us = 0;

  bool is_slow(double time_us) const { return time_us > slowest_us; }
};

/// The margin is the tolerance, or `sigmas` times the noise where that is more. A limit that the
/// fleet as a whole breaks singles nobody out, and is left aside. `times_us` must not be empty.
SlowThreshold slow_threshold_of(const std::vector<double>& times_us, const SpeedCriteria& criteria,
                                double sigmas);

/// The smallest loss of bandwidth that would make nine tests of ten slow. `latency_us` of each time
/// owes nothing to bandwidth. If a pair alone takes only `alone_us`, something that the pairs share
/// sets their pace, and hides a loss down to that pace.
double resolution_of(const SlowThreshold& threshold, double latency_us,
                     std::optional<double> alone_us);

enum class UnitStatus : std::uint8_t {
  kGood,
  kBehindSwitch,  ///< Slow, but nothing shows that the switch above it is not the cause.
  kDoubtful,
  kSlow,
  kWrong
};

inline bool is_bad(UnitStatus status) { return status >= UnitStatus::kSlow; }

/// Nothing is called slow on fewer slow tests than this.
constexpr int kSlowTests = 6;

}  // namespace collbench
