#pragma once

// Where one more launch of the baseline would fall. It stands in for the rank-sum test when the
// candidate has too few launches for that, as a nightly job has.

#include <cstddef>
#include <span>
#include <vector>

namespace collbench {

/// One case's times, as logarithms, and the number of the launch that each is from.
struct CaseLaunches {
  std::vector<double> log_times;
  std::vector<std::size_t> launches;
};

struct PredictionInterval {
  double low = 0;
  double high = 0;
};

/// Fewer launches than this show no spread.
constexpr std::size_t kFewestForSpread = 5;

/// An interval for each case, which must have kFewestForSpread launches. `risk` is the chance that
/// a new launch is above any of them, and also that it is below a given one.
///
/// That holds for any noise where n launches can show a chance so small, as 1 / (n + 1) <= risk.
/// With fewer it holds for normal noise, and the chance is 1 / (n + 1) at most for any other.
std::vector<PredictionInterval> prediction_intervals(std::span<const CaseLaunches> cases,
                                                     double risk);

/// The value that Student's t is above with this chance, which is under a half.
double student_quantile(double chance, std::size_t degrees_of_freedom);

}  // namespace collbench
