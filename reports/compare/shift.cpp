#include "reports/compare/shift.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace collbench {
namespace {

/// Chances of each value of a statistic, were there no shift.
using Distribution = std::vector<double>;

Distribution signed_ranks(std::size_t n) {
  Distribution chances(n * (n + 1) / 2 + 1);
  chances[0] = 1;
  for (std::size_t rank = 1; rank <= n; ++rank) {
    for (std::size_t sum = rank * (rank + 1) / 2 + 1; sum-- > 0;)
      chances[sum] = (chances[sum] + (sum >= rank ? chances[sum - rank] : 0)) / 2;
  }
  return chances;
}

/// The numbers of orders with each value are the coefficients of the Gaussian binomial. They are
/// exact while there are under 2^128 orders in all.
Distribution rank_sums(std::size_t n, std::size_t m) {
  std::vector<__uint128_t> orders(n * m + 1);
  orders[0] = 1;
  for (std::size_t i = 1; i <= n; ++i) {
    const std::size_t end = i * m + 1;
    for (std::size_t u = end; u-- > m + i;) orders[u] -= orders[u - m - i];
    for (std::size_t u = i; u < end; ++u) orders[u] += orders[u - i];
  }
  Distribution chances(orders.begin(), orders.end());
  const double total = std::accumulate(chances.begin(), chances.end(), 0.0);
  for (double& chance : chances) chance /= total;
  return chances;
}

/// The normal distribution's tails are heavier than a rank statistic's, so this errs on the safe
/// side.
std::ptrdiff_t normal_critical_value(double mean, double variance, double risk) {
  const double value = std::floor(mean - 0.5 - normal_quantile(risk) * std::sqrt(variance));
  return std::max<std::ptrdiff_t>(-1, static_cast<std::ptrdiff_t>(value));
}

/// The largest value that the statistic is at or below with at most this chance; -1 if none is.
std::ptrdiff_t critical_value(const Distribution& chances, double risk) {
  std::ptrdiff_t value = -1;
  double total = 0;
  for (const double chance : chances) {
    if ((total += chance) > risk * (1 + 1e-9)) break;
    ++value;
  }
  return value;
}

/// For each of the risks. `m` is 0 for pairs.
std::pair<std::ptrdiff_t, std::ptrdiff_t> critical_values(std::size_t n, std::size_t m,
                                                          Risks risks) {
  if (m == 0 ? n <= 400 : n * m <= 4000) {
    const Distribution chances =
        m == 0 ? signed_ranks(n) : rank_sums(std::min(n, m), std::max(n, m));
    return {critical_value(chances, risks.low), critical_value(chances, risks.high)};
  }
  const auto a = static_cast<double>(n);
  const auto b = static_cast<double>(m);
  const double mean = m == 0 ? a * (a + 1) / 4 : a * b / 2;
  const double variance = mean * (m == 0 ? 2 * a + 1 : a + b + 1) / 6;
  return {normal_critical_value(mean, variance, risks.low),
          normal_critical_value(mean, variance, risks.high)};
}

/// The sums of a value of `rows` and one of `columns`, which are too many to store for thousands of
/// launches. Both are sorted, so one walk counts the sums up to any value.
struct PairSums {
  std::vector<double> rows;
  std::vector<double> columns;
  bool is_triangle = false;  ///< Row i ends at column i.

  std::size_t size() const {
    return is_triangle ? rows.size() * (rows.size() + 1) / 2 : rows.size() * columns.size();
  }

  /// Counts the sums up to `value`. It raises `below` to the largest of those, and lowers `above`
  /// to the smallest of the others.
  std::size_t count_up_to(double value, double& below, double& above) const {
    std::size_t count = 0;
    for (std::size_t row = 0, end = columns.size(); row < rows.size(); ++row) {
      while (end > 0 && rows[row] + columns[end - 1] > value) --end;
      const std::size_t length = is_triangle ? row + 1 : columns.size();
      const std::size_t taken = std::min(end, length);
      count += taken;
      if (taken > 0) below = std::max(below, rows[row] + columns[taken - 1]);
      if (taken < length) above = std::min(above, rows[row] + columns[taken]);
    }
    return count;
  }
};

/// As if the sums of all parts were sorted. It bisects their range, and each end is always a sum.
double sum_at(const std::vector<PairSums>& parts, std::size_t place) {
  double low = std::numeric_limits<double>::max();
  double high = -low;
  for (const PairSums& part : parts) {
    low = std::min(low, part.rows.front() + part.columns.front());
    high = std::max(high, part.rows.back() + part.columns.back());
  }
  while (low < high) {
    const double middle = std::min(std::midpoint(low, high), std::nextafter(high, low));
    std::size_t count = 0;
    double below = low;
    double above = high;
    for (const PairSums& part : parts) count += part.count_up_to(middle, below, above);
    if (count > place) {
      high = below;
    } else {
      low = above;
    }
  }
  return low;
}

std::vector<double> sorted_multiples(std::span<const double> values, double factor) {
  std::vector<double> multiples(values.begin(), values.end());
  for (double& value : multiples) value *= factor;
  std::sort(multiples.begin(), multiples.end());
  return multiples;
}

PairSums differences_of(std::span<const double> before, std::span<const double> after) {
  return {sorted_multiples(after, 1), sorted_multiples(before, -1)};
}

Shift bounded(const std::vector<PairSums>& estimates,
              std::pair<std::ptrdiff_t, std::ptrdiff_t> cuts) {
  std::size_t count = 0;
  for (const PairSums& part : estimates) count += part.size();
  Shift shift{sum_at(estimates, (count - 1) / 2)};
  if (count % 2 == 0) shift.estimate = std::lerp(shift.estimate, sum_at(estimates, count / 2), 0.5);
  if (cuts.first >= 0) shift.low = sum_at(estimates, cuts.first);
  if (cuts.second >= 0) shift.high = sum_at(estimates, count - 1 - cuts.second);
  return shift;
}

}  // namespace

Shift ShiftFinder::of_pairs(std::span<const double> differences) {
  const std::vector<double> halves = sorted_multiples(differences, 0.5);
  return bounded({PairSums{halves, halves, true}}, cuts_for(differences.size(), 0));
}

Shift ShiftFinder::between(std::span<const double> before, std::span<const double> after) {
  return bounded({differences_of(before, after)}, cuts_for(before.size(), after.size()));
}

Shift ShiftFinder::within(std::span<const Stratum> strata) const {
  std::vector<PairSums> differences;
  double mean = 0;
  double variance = 0;
  for (const auto& [before, after] : strata) {
    const auto pairs =
        static_cast<double>(differences.emplace_back(differences_of(before, after)).size());
    mean += pairs / 2;
    variance += pairs * static_cast<double>(before.size() + after.size() + 1) / 12;
  }
  return bounded(differences, {normal_critical_value(mean, variance, risks_.low),
                               normal_critical_value(mean, variance, risks_.high)});
}

ShiftFinder::Cuts ShiftFinder::cuts_for(std::size_t n, std::size_t m) {
  const auto [known, is_new] = cuts_.try_emplace({n, m});
  if (is_new) known->second = critical_values(n, m, risks_);
  return known->second;
}

double normal_quantile(double chance) {
  double z = 0;
  for (const double step : {0.5, 0.05, 0.002}) {
    while (std::erfc((z + step) / std::sqrt(2.0)) / 2 > chance) z += step;
  }
  return z + 0.002;
}

int pairs_needed(double risk) { return static_cast<int>(std::ceil(-std::log2(risk))); }

int launches_needed(double risk) {
  int each = 1;
  for (double orders = 2; orders * risk < 1 - 1e-9; ++each)
    orders *= 2.0 * (2 * each + 1) / (each + 1);
  return each;
}

}  // namespace collbench
