#include "reports/compare/launch_spread.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

/// The chance that |t| is under sqrt(degrees) * tan(angle); Abramowitz and Stegun, 26.7.3 and 4.
double student_central_chance(double angle, std::size_t degrees) {
  const bool is_odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = is_odd ? cosine : 1;
  for (std::size_t k = is_odd ? 3 : 2; k <= degrees; k += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(k - 1) / static_cast<double>(k);
  }
  sum *= std::sin(angle);
  return is_odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

double squares_about(double centre, std::span<const double> values) {
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return squares;
}

double student_upper_end(std::span<const double> values, double risk) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  const double variance = squares_about(mean, values) / (count - 1) * (1 + 1 / count);
  return mean + std::sqrt(variance) * student_quantile(risk, values.size() - 1);
}

/// From the faster half alone, as one slow night says nothing of how fast a launch can be.
double student_lower_end(std::span<const double> sorted, double risk) {
  const std::span<const double> faster = sorted.first(sorted.size() / 2);
  const double median = quantile(sorted, 0.5);
  const double variance = squares_about(median, faster) / static_cast<double>(faster.size()) *
                          (1 + std::numbers::pi / 2 / static_cast<double>(sorted.size()));
  return median - std::sqrt(variance) * student_quantile(risk, faster.size());
}

/// A new launch is beyond the k-th from one end of n old ones with a chance of k / (n + 1). This is
/// the largest k within the risk, which may be 0.
std::size_t rank_within(double risk, std::size_t launches) {
  return static_cast<std::size_t>(risk * static_cast<double>(launches + 1) * (1 + 1e-9));
}

}  // namespace

// The upper ends are a conformal prediction. A launch's lead is the most by which it is slower, in
// any case, than all but that case's slowest few. A new launch of the same thing is as likely as
// any old one to have the longest lead, however many the cases are and however they move together.
std::vector<PredictionInterval> prediction_intervals(std::span<const CaseLaunches> cases,
                                                     double risk) {
  const auto rank_for = [&](std::size_t count) {
    return std::max<std::size_t>(rank_within(risk, count), 1);
  };
  std::vector<PredictionInterval> intervals;
  std::vector<double> leads;
  for (const auto& [log_times, launches] : cases) {
    std::vector<double> sorted = log_times;
    std::ranges::sort(sorted);
    const bool is_too_few = rank_within(risk, sorted.size()) == 0;
    const std::size_t rank = rank_for(sorted.size());
    const double low = sorted[rank - 1];
    intervals.push_back({is_too_few ? std::min(low, student_lower_end(sorted, risk)) : low,
                         sorted[sorted.size() - rank]});
    leads.resize(std::max({leads.size(), launches.size(), std::ranges::max(launches) + 1}));
    for (std::size_t i = 0; i < launches.size(); ++i) {
      double& lead = leads[launches[i]];
      lead = std::max(lead, log_times[i] - sorted[sorted.size() - rank - 1]);
    }
  }
  std::ranges::sort(leads, std::greater{});
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::vector<double>& values = cases[i].log_times;
    double& high = intervals[i].high;
    high += leads[rank_for(values.size()) - 1];
    if (rank_within(risk, values.size()) == 0)
      high = std::max(high, student_upper_end(values, risk / static_cast<double>(cases.size())));
  }
  return intervals;
}

double student_quantile(double chance, std::size_t degrees_of_freedom) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 40; ++step) {
    const double angle = std::midpoint(low, high);
    (student_central_chance(angle, degrees_of_freedom) < 1 - 2 * chance ? low : high) = angle;
  }
  return std::sqrt(static_cast<double>(degrees_of_freedom)) * std::tan(high);
}

}  // namespace collbench
