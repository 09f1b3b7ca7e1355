#include "reports/compare/shift.h"

#include <algorithm>
#include <cmath>

#include <numeric>
#include "reports/records/statistics.h"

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
    for (std::size_t u = orders.size(); u-- > m + i;) orders[u] -= orders[u - m - i];
    for (std::size_t u = i; u < orders.size(); ++u) orders[u] += orders[u - i];
  }
  Distribution chances(orders.begin(), orders.end());
  const double total = std::accumulate(chances.begin(), chances.end(), 0.0);
  for (double& chance : chances) chance /= total;
  return chances;
}

/// The largest value that the statistic is at or below with at most this chance; -1 if none is.
/// `m` is 0 for pairs.
std::ptrdiff_t critical_value(std::size_t n, std::size_t m, double risk) {
  if (m == 0 ? n <= 400 : n * m <= 4000) {
    std::ptrdiff_t value = -1;
    double total = 0;
    for (const double chance : m == 0 ? signed_ranks(n) : rank_sums(n, m)) {
      if ((total += chance) > risk * (1 + 1e-9)) break;
      ++value;
    }
    return value;
  }
  // The normal distribution's tails are the heavier, so this errs on the safe side.
  const auto a = static_cast<double>(n);
  const auto b = static_cast<double>(m);
  const double mean = m == 0 ? a * (a + 1) / 4 : a * b / 2;
  const double deviation = std::sqrt(m == 0 ? mean * (2 * a + 1) / 6 : mean * (a + b + 1) / 6);
  double z = 0;
  while (std::erfc(z / std::sqrt(2.0)) / 2 > risk) z += 0.002;
  return std::max<std::ptrdiff_t>(
      -1, static_cast<std::ptrdiff_t>(std::floor(mean - 0.5 - z * deviation)));
}

}  // namespace

Shift ShiftFinder::of_pairs(std::span<const double> differences) {
  std::vector<double> means;
  for (std::size_t i = 0; i < differences.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) means.push_back((differences[i] + differences[j]) / 2);
  }
  return bounded(std::move(means), differences.size(), 0);
}

Shift ShiftFinder::between(std::span<const double> before, std::span<const double> after) {
  std::vector<double> differences;
  for (const double a : after) {
    for (const double b : before) differences.push_back(a - b);
  }
  return bounded(std::move(differences), before.size(), after.size());
}

Shift ShiftFinder::bounded(std::vector<double> estimates, std::size_t n, std::size_t m) {
  const auto [known, is_new] = cuts_.try_emplace({n, m});
  if (is_new) known->second = {critical_value(n, m, risks_.low), critical_value(n, m, risks_.high)};
  const auto [low, high] = known->second;
  std::sort(estimates.begin(), estimates.end());
  Shift shift{quantile(estimates, 0.5)};
  if (low >= 0) shift.low = estimates[low];
  if (high >= 0) shift.high = estimates[estimates.size() - 1 - high];
  return shift;
}

int pairs_needed(double risk) { return static_cast<int>(std::ceil(-std::log2(risk))); }

int launches_needed(double risk) {
  int each = 1;
  for (double orders = 2; orders * risk < 1 - 1e-9; ++each)
    orders *= 2.0 * (2 * each + 1) / (each + 1);
  return each;
}

}  // namespace collbench
