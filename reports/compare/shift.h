#pragma once

// How far one set of values lies above another, with bounds that assume no distribution.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace collbench {

/// The chances that the true shift is below the lower bound, and above the upper.
struct Risks {
  double low = 0;
  double high = 0;
};

/// The Hodges-Lehmann estimate. A bound is empty where the values are too few for its risk.
struct Shift {
  double estimate = 0;
  std::optional<double> low = {};
  std::optional<double> high = {};
};

/// Values that may be compared with each other, and not with those of another stratum.
struct Stratum {
  std::vector<double> before;
  std::vector<double> after;
};

class ShiftFinder {
 public:
  explicit ShiftFinder(Risks risks) : risks_(risks) {}

  /// By Wilcoxon's signed-rank test. Taking each pair in random order makes it hold for any noise.
  Shift of_pairs(std::span<const double> differences);

  /// By the Mann-Whitney test.
  Shift between(std::span<const double> before, std::span<const double> after);

  /// By the sum of the strata's Mann-Whitney statistics. Each must have values on both sides.
  Shift within(std::span<const Stratum> strata) const;

 private:
  /// How many of the estimates at each end lie beyond the bound, or -1 if there can be no bound.
  using Cuts = std::pair<std::ptrdiff_t, std::ptrdiff_t>;

  Cuts cuts_for(std::size_t n, std::size_t m);

  Risks risks_;
  std::map<std::pair<std::size_t, std::size_t>, Cuts> cuts_;  ///< By the numbers of values.
};

/// The value that a standard normal variable is above with this chance, rounded up.
double normal_quantile(double chance);

// The fewest that can give a bound at this risk.
int pairs_needed(double risk);
int launches_needed(double risk);

}  // namespace collbench
