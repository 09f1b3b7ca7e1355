#include "reports/history/noise.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

/// The variance of the logarithm of an estimate, times its runs. It was found by simulation.
constexpr double kEstimateVariance = 1.5;
constexpr std::size_t kFewestPooled = 8;

/// The mean square of the `share` of a standard normal sample that is nearest to 0.
double trimmed_variance(double share) {
  double edge = 0;
  for (double step = 4; step > 1e-6; step /= 2)
    edge += std::erf((edge + step) / std::numbers::sqrt2) < share ? step : 0;
  return 1 - edge * std::exp(-edge * edge / 2) * std::sqrt(2 / std::numbers::pi) / share;
}

}  // namespace

CaseNoise noise_of(std::span<const std::optional<double>> times_us) {
  std::vector<double> squares;
  std::optional<double> before;
  for (const std::optional<double>& time : times_us) {
    if (!time) continue;
    if (before) squares.push_back(std::pow(std::log(*time) - std::log(*before), 2));
    before = time;
  }
  const std::size_t all = squares.size();
  const auto runs = static_cast<double>(all + 1);
  if (all < 2) return {0, runs};
  // Enough go for a step and a few odd runs. Where there are more, they are the noise.
  const auto kept = static_cast<std::ptrdiff_t>(all - std::min(5 + all / 15, (all + 1) / 2));
  std::sort(squares.begin(), squares.end());
  // A run that was starved of its CPU can take a thousand times as long, and would hide any step.
  // So a jump counts for no more than a doubling, unless larger ones are the rule.
  const double most = std::max(0.5, 4 * quantile(squares, 0.6));
  for (double& square : squares) square = std::min(square, most);
  const auto count = static_cast<double>(kept);
  const double mean = std::accumulate(squares.begin(), squares.begin() + kept, 0.0) / count;
  return {std::sqrt(mean / 2 / trimmed_variance(count / (runs - 1))), runs};
}

void pool_noise(std::span<CaseNoise> cases) {
  std::vector<double> logs;
  for (const CaseNoise& own : cases)
    if (own.deviation > 0) logs.push_back(std::log(own.deviation));
  if (logs.size() < kFewestPooled) return;
  const double typical = median_of(logs);
  for (double& each : logs) each = std::abs(each - typical);
  const double variance = std::pow(1.4826 * median_of(logs), 2);
  for (CaseNoise& own : cases) {
    if (own.deviation <= 0) continue;
    const double by_chance = kEstimateVariance / own.runs;
    const double weight = by_chance / std::max(variance, by_chance * 4 / 3);
    // A case that is far from all the others is so by more than chance.
    const double reach = 2 * std::sqrt(by_chance);
    own.deviation *=
        std::exp(std::clamp(weight * (typical - std::log(own.deviation)), -reach, reach));
    own.runs /= 1 - weight;
  }
}

}  // namespace collbench
