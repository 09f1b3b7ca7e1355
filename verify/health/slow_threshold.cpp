#include "verify/health/slow_threshold.h"

#include <algorithm>
#include <cmath>

#include "reports/records/statistics.h"

namespace collbench {

SlowThreshold slow_threshold_of(const std::vector<double>& times_us, const SpeedCriteria& criteria,
                                double sigmas) {
  constexpr double kSigmasInDeviation = 1.4826;
  const double typical = median_of(times_us);
  std::vector<double> deviations(times_us.size());
  std::ranges::transform(times_us, deviations.begin(),
                         [&](double time) { return std::abs(std::log(time / typical)); });
  const double noise = kSigmasInDeviation * median_of(deviations);
  const double margin = std::max(criteria.tolerance, std::expm1(sigmas * noise));
  SlowThreshold threshold{typical, noise, margin, typical * (1 + margin)};
  if (criteria.slowest_us > typical)
    threshold.slowest_us = std::min(threshold.slowest_us, *criteria.slowest_us);
  return threshold;
}

double resolution_of(const SlowThreshold& threshold, double latency_us,
                     std::optional<double> alone_us) {
  constexpr double kSigmasToTenthPercentile = 1.28;
  const double quick =
      std::min(threshold.typical_us * std::exp(-kSigmasToTenthPercentile * threshold.noise),
               alone_us.value_or(HUGE_VAL));
  if (quick <= latency_us) return 1;
  return std::max(1 - (quick - latency_us) / (threshold.slowest_us - latency_us), 0.0);
}

}  // namespace collbench
