#include "reports/compare/compare.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include "reports/readers/stored_status.h"

#include "reports/records/statistics.h"

namespace collbench {
namespace {

TEST(Shift, MatchesThePublishedCriticalValues) {
  // One-sided 2.5%: T <= 8 for 10 pairs, and U <= 2 for 5 against 5.
  ShiftFinder finder({0.025, 0.025});
  const Shift paired =
      finder.of_pairs(std::vector<double>{2, 4, 8, 16, 32, 64, 128, 256, 512, 1024});
  EXPECT_EQ(paired.low, 12);
  EXPECT_EQ(paired.high, 514);
  const Shift apart =
      finder.between(std::vector<double>{0, 1, 2, 3, 4}, std::vector<double>{10, 20, 30, 40, 50});
  EXPECT_EQ(apart.low, 8);
  EXPECT_EQ(apart.estimate, 28);
  EXPECT_EQ(apart.high, 48);
}

TEST(Shift, IsExactForUnequalAndLargeSides) {
  // Every difference is another whole number from 0 on, so the lower bound is the critical value.
  const auto critical = [](int n, int m) {
    std::vector<double> before(n);
    std::vector<double> after(m);
    for (int i = 0; i < n; ++i) before[i] = -i;
    for (int j = 0; j < m; ++j) after[j] = j * n;
    return ShiftFinder({0.025, 0.025}).between(before, after).low;
  };
  EXPECT_EQ(critical(8, 17), 34);
  EXPECT_EQ(critical(17, 8), 34);
  EXPECT_EQ(critical(20, 20), 127);
  // The normal approximation gives 1582.3.
  EXPECT_NEAR(critical(63, 63).value_or(0), 1582.3, 1);
}

TEST(Shift, SaysExactlyHowManyLaunchesABoundNeeds) {
  for (const double risk : {0.05, 0.0125, 0.00025}) {
    ShiftFinder finder({risk, risk});
    const std::vector<double> pairs(pairs_needed(risk));
    const std::vector<double> each(launches_needed(risk));
    EXPECT_TRUE(finder.of_pairs(pairs).low && finder.between(each, each).low);
    EXPECT_FALSE(finder.of_pairs(std::span(pairs).subspan(1)).low);
    EXPECT_FALSE(finder.between(std::span(each).subspan(1), std::span(each).subspan(1)).low);
  }
}

/// `cut` of the estimates at each end lie beyond the bounds.
void expect_order_statistics(const Shift& shift, std::vector<double> estimates, std::size_t cut) {
  std::sort(estimates.begin(), estimates.end());
  EXPECT_EQ(shift.estimate, quantile(estimates, 0.5));
  EXPECT_EQ(shift.low, estimates[cut]);
  EXPECT_EQ(shift.high, estimates[estimates.size() - 1 - cut]);
}

TEST(Shift, IsWhatSortingEveryEstimateGives) {
  std::mt19937 random(1);
  ShiftFinder finder({0.025, 0.025});
  for (int trial = 0; trial < 300; ++trial) {
    // Heavy tails, many ties, or values one bit apart.
    const auto draw = [&](std::size_t count) {
      std::vector<double> values(count);
      for (double& value : values) {
        const auto few = static_cast<double>(random() % 4);
        value = std::array{std::cauchy_distribution<>()(random), few, 1 + few * 0x1p-52}[trial % 3];
      }
      return values;
    };
    // The published critical values at 2.5%, for both an odd and an even number of estimates.
    for (const auto& [n, m, cut] : {std::array{5, 5, 2}, {8, 17, 34}, {17, 8, 34}, {20, 20, 127}}) {
      const std::vector<double> before = draw(n);
      const std::vector<double> after = draw(m);
      std::vector<double> differences;
      for (const double a : after) {
        for (const double b : before) differences.push_back(a - b);
      }
      expect_order_statistics(finder.between(before, after), differences, cut);
    }
    for (const auto& [n, cut] : {std::array{10, 8}, {20, 52}}) {
      const std::vector<double> values = draw(n);
      std::vector<double> means;
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j <= i; ++j) means.push_back((values[i] + values[j]) / 2);
      }
      expect_order_statistics(finder.of_pairs(values), means, cut);
    }
  }
}

TEST(Shift, TakesMoreLaunchesThanTheirDifferencesWouldFitInMemory) {
  std::vector<double> before(100'000);
  std::iota(before.begin(), before.end(), 0);
  std::vector<double> after = before;
  for (double& value : after) value += 7;
  EXPECT_EQ(ShiftFinder({0.025, 0.025}).between(before, after).estimate, 7);
}

struct Simulation {
  int cases;
  bool has_heavy_tails;
  double first_case_ratio = 1;
  double other_ratio = 1;

  Report launch(std::mt19937& random, bool is_candidate) const {
    Report report{.verdict = Verdict::kPass};
    for (int i = 0; i < cases; ++i) {
      const double noise = has_heavy_tails ? 0.02 * std::cauchy_distribution<>()(random)
                                           : 0.06 * std::normal_distribution<>()(random);
      const double ratio = !is_candidate ? 1 : i == 0 ? first_case_ratio : other_ratio;
      report.results.push_back(
          {.id = std::to_string(i),
           .status = StoredStatus::of(Status::kPass),
           .figures = Figures{{ratio * std::exp(std::clamp(noise, -9.0, 9.0))}}});
    }
    return report;
  }

  /// As the gate does, with a budget of 60 pairs.
  Verdict gate(std::mt19937& random) const {
    std::vector<Report> baseline;
    std::vector<Report> candidate;
    SequentialTest looks(cases);
    for (int pairs = 1; pairs <= 60; ++pairs) {
      baseline.push_back(launch(random, false));
      candidate.push_back(launch(random, true));
      const std::optional<double> risk = looks.after(pairs);
      const Verdict verdict =
          risk ? compare(baseline, candidate, {.is_paired = true, .risk = *risk}).verdict
               : Verdict::kInconclusive;
      if (verdict != Verdict::kInconclusive) return verdict;
    }
    return compare(baseline, candidate, {.is_paired = true, .risk = SequentialTest::kLastRisk})
        .verdict;
  }

  double share(Verdict verdict, int trials) const {
    std::mt19937 random(1);
    int count = 0;
    for (int trial = 0; trial < trials; ++trial) count += gate(random) == verdict ? 1 : 0;
    return static_cast<double>(count) / trials;
  }
};

TEST(Gate, KeepsBothRisksEvenAtTheToleranceItself) {
  for (const bool heavy : {false, true}) {
    EXPECT_LE((Simulation{4, heavy, 1.1, 1.1}.share(Verdict::kSlow, 300)), kRisk);
    EXPECT_LE((Simulation{4, heavy, 1.1001, 1}.share(Verdict::kPass, 300)), kRisk);
    EXPECT_LE((Simulation{200, heavy, 1.1, 1.1}.share(Verdict::kSlow, 20)), kRisk);
  }
}

TEST(Gate, PassesTheSameAndFindsOneSlowCase) {
  for (const bool heavy : {false, true}) {
    for (const int cases : {4, 200}) {
      EXPECT_GE((Simulation{cases, heavy}.share(Verdict::kPass, 10)), 0.9);
      EXPECT_EQ((Simulation{cases, heavy, 1.25}.share(Verdict::kSlow, 10)), 1);
    }
  }
}

}  // namespace
}  // namespace collbench
