#include "reports/compare/compare.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <random>

#include "reports/compare/launch_modes.h"
#include "reports/compare/launch_spread.h"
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

TEST(Shift, WithinStrataUsesOnlyTheirOwnDifferences) {
  // The differences are 0 to 99, and 100 to 199. The statistic has a mean of 100 and a variance of
  // 350, so its critical value is 100 - 0.5 - 1.96 * 18.7, rounded down.
  std::array<Stratum, 2> strata;
  for (int i = 0; i < 10; ++i) {
    strata[0].before.push_back(-i);
    strata[0].after.push_back(10 * i);
    strata[1].before.push_back(5000 - i);
    strata[1].after.push_back(5100 + 10 * i);
  }
  const Shift shift = ShiftFinder({0.025, 0.025}).within(strata);
  EXPECT_EQ(shift.low, 62);
  EXPECT_EQ(shift.estimate, 99.5);
  EXPECT_EQ(shift.high, 137);
}

TEST(SequentialTest, SpendsExactlyItsRiskAndKeepsMostForTheEnd) {
  SequentialTest looks(1);
  double spent = 0;
  for (int pairs = 1; pairs <= SequentialTest::kMostPairs; ++pairs)
    spent += looks.after(pairs).value_or(0);
  EXPECT_NEAR(spent + looks.last_risk(), kRisk, 1e-12);
  EXPECT_GT(looks.last_risk(), 2 * spent);
}

/// Every third of 30 is slow.
std::vector<double> levels_in_modes(double fast, double slow) {
  std::vector<double> levels(30);
  for (int i = 0; i < 30; ++i) levels[i] = (i % 3 == 0 ? slow : fast) + 0.004 * i;
  return levels;
}

TEST(LaunchModes, AreTheSameAfterAnyRegressionAndDespiteAnOddLaunch) {
  for (const double shift : {0.0, 0.05, 0.35, 0.7, 3.0}) {
    std::vector<double> candidate = levels_in_modes(shift, shift + 0.7);
    candidate[0] += 3;
    const auto modes = find_modes(levels_in_modes(0, 0.7), candidate);
    ASSERT_TRUE(modes);
    EXPECT_EQ(modes->candidate.is_slow, modes->baseline.is_slow);
    EXPECT_EQ(modes->candidate.slow_launches, 10);
  }
}

TEST(LaunchModes, MustBeClearAndAlikeOnBothSides) {
  EXPECT_FALSE(find_modes(levels_in_modes(0, 0.7), levels_in_modes(0.7, 0.7)));
  EXPECT_FALSE(find_modes(levels_in_modes(0, 0.7), levels_in_modes(0, 1)));
  EXPECT_FALSE(find_modes(std::vector<double>(30), std::vector<double>(30)));
  std::mt19937 random(1);
  const auto times_found = [&](auto distribution) {
    int found = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::array<std::array<double, 20>, 2> sides = {};
      for (auto& side : sides) std::ranges::generate(side, [&] { return distribution(random); });
      found += find_modes(sides[0], sides[1]) ? 1 : 0;
    }
    return found;
  };
  EXPECT_LE(times_found(std::normal_distribution<>()), 2);
  EXPECT_LE(times_found(std::uniform_real_distribution<>()), 2);
  EXPECT_LE(times_found(std::exponential_distribution<>()), 2);
}

TEST(LaunchSpread, StudentsQuantilesAreThePublishedOnes) {
  EXPECT_NEAR(student_quantile(0.05, 1), 6.314, 0.001);
  EXPECT_NEAR(student_quantile(0.025, 4), 2.776, 0.001);
  EXPECT_NEAR(student_quantile(0.005, 9), 3.250, 0.001);
  EXPECT_NEAR(student_quantile(0.001, 16), 3.686, 0.001);
}

/// The share of trials with this verdict, where one launch of 8 cases is `ratio` times as slow as
/// `old` others in the first `slow_cases`.
double share_of_nights(Verdict verdict, int old, double ratio, int slow_cases,
                       const std::function<double(std::mt19937&)>& noise) {
  constexpr int kTrials = 400;
  std::mt19937 random(1);
  std::vector<Report> nights(old + 1, {.verdict = Verdict::kPass});
  for (Report& night : nights) {
    for (int i = 0; i < 8; ++i)
      night.results.push_back({.id = std::to_string(i), .status = StoredStatus::of(Status::kPass)});
  }
  int count = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    for (int night = 0; night <= old; ++night) {
      for (int i = 0; i < 8; ++i)
        nights[night].results[i].figures =
            Figures{{(night == old && i < slow_cases ? ratio : 1) * std::exp(noise(random))}};
    }
    const std::span<const Report> all = nights;
    count += compare(all.first(old), all.last(1), {}).verdict == verdict ? 1 : 0;
  }
  return static_cast<double>(count) / kTrials;
}

double steady_noise(std::mt19937& random) { return std::normal_distribution<>(0, 0.01)(random); }
double heavy_noise(std::mt19937& random) { return 0.03 * std::student_t_distribution<>(3)(random); }
double rarely_slow(std::mt19937& random) {
  return steady_noise(random) + (random() % 30 == 0 ? 1 : 0);
}

TEST(OneLaunch, KeepsBothRisksEvenAtTheToleranceItself) {
  // Some of these are exactly at the risk, so allow for two standard errors of 400 trials.
  constexpr double kMost = kRisk + 0.022;
  for (const auto noise : {steady_noise, heavy_noise, rarely_slow}) {
    for (const int old : {5, 17, 45}) {
      const double most = noise == steady_noise ? kMost : std::max(kMost, 1.0 / (old + 1));
      EXPECT_LE(share_of_nights(Verdict::kSlow, old, 1.1, 8, noise), most);
      EXPECT_LE(share_of_nights(Verdict::kPass, old, 1.1001, 1, noise), most);
    }
  }
}

TEST(OneLaunch, IsJudgedByTheSpreadOfTheOldOnes) {
  EXPECT_GE(share_of_nights(Verdict::kPass, 17, 1, 0, steady_noise), 0.99);
  EXPECT_GE(share_of_nights(Verdict::kSlow, 17, 1.2, 1, steady_noise), 0.99);
  // A quarter of these nights are themselves odd in some case.
  EXPECT_GE(share_of_nights(Verdict::kPass, 17, 1, 0, rarely_slow), 0.7);
  EXPECT_GE(share_of_nights(Verdict::kSlow, 17, 20, 1, rarely_slow), 0.9);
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
    return compare(baseline, candidate, {.is_paired = true, .risk = looks.last_risk()}).verdict;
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
    EXPECT_LE((Simulation{4, heavy, 1.1, 1.1}.share(Verdict::kSlow, 600)), kRisk);
    EXPECT_LE((Simulation{4, heavy, 1.1001, 1}.share(Verdict::kPass, 600)), kRisk);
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
