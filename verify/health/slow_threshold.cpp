#include "verify/health/slow_threshold.h"

#include <algorithm>
#include <cmath>

#include "reports/records/statistics.h"

namespace collbench {

SlowThreshold slow_threshold_of(const std::vector<double>& times_us,
                                const SpeedCriteria& criteria) {
  constexpr double kSigmasInDeviation = 1.4826;
  constexpr double kSigmas = 2.5;
  const double typical = median_of(times_us);
  std::vector<double> deviations(times_us.size());
  std::ranges::transform(times_us, deviations.begin(),
                         [&](double time) { return std::abs(std::log(time / typical)); });
  const double margin = std::max(criteria.tolerance,
                                 std::expm1(kSigmas * kSigmasInDeviation * median_of(deviations)));
  SlowThreshold threshold{typical, margin, typical * (1 + margin)};
  if (criteria.slowest_us > typical)
    threshold.slowest_us = std::min(threshold.slowest_us, *criteria.slowest_us);
  return threshold;
}

}  // namespace collbench
