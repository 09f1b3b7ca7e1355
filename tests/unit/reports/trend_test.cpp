#include "reports/history/trend.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace collbench {
namespace {

using NightlyLevel = std::function<double(std::size_t night)>;

/// 24 cases, with Student's t of a deviation of 3%, and one odd night in 50.
std::vector<JudgedTrend> noisy_nights(std::mt19937& chance, std::size_t nights,
                                      const NightlyLevel& level) {
  std::vector<std::vector<std::optional<double>>> cases(24);
  std::vector<CaseNoise> noises;
  std::student_t_distribution student(5.0);
  for (auto& times : cases) {
    bool is_odd = false;
    for (std::size_t night = 0; night < nights; ++night) {
      is_odd = !is_odd && chance() % 49 == 0;
      const double odd = is_odd ? std::uniform_real_distribution(1.2, 3.0)(chance) : 1;
      times.emplace_back(level(night) * odd * std::exp(0.03 * std::sqrt(0.6) * student(chance)));
    }
    noises.push_back(noise_of(times));
  }
  pool_noise(noises);
  std::vector<JudgedTrend> judged;
  judged.reserve(cases.size());
  for (const auto& times : cases)
    judged.push_back(judge_trend("case", times, noises[judged.size()], {0.05, 24}));
  return judged;
}

bool has_regressed(const JudgedTrend& judged) {
  return judged.trend.outcome == TrendOutcome::kRegressed;
}

/// Of the cases in so many histories.
double share_of_cases(int histories, std::size_t nights, const NightlyLevel& level,
                      const std::function<bool(const JudgedTrend&)>& counts = has_regressed) {
  std::mt19937 chance(1);
  double found = 0;
  for (int trial = 0; trial < histories; ++trial)
    found += std::ranges::count_if(noisy_nights(chance, nights, level), counts);
  return found / histories / 24;
}

JudgedTrend exact_nights(std::size_t nights, const NightlyLevel& level, std::size_t first = 0) {
  std::vector<std::optional<double>> times;
  for (std::size_t night = 0; night < nights; ++night) times.emplace_back(level(night));
  return judge_trend("case", times, noise_of(times), {0.05, 24, first});
}

TEST(Trend, FlatHistoriesSeldomShowAChange) {
  const auto has_changed = [](const JudgedTrend& judged) { return !judged.changes.empty(); };
  EXPECT_LE(24 * share_of_cases(
                     300, 60, [](auto) { return 100; }, has_changed),
            0.01);
}

TEST(Trend, FlagsAndDatesAStepByItsThirdNight) {
  for (const std::size_t step : {30, 57}) {
    const auto level = [&](std::size_t night) { return night < step ? 100 : 115; };
    const auto is_caught = [&](const JudgedTrend& judged) {
      return has_regressed(judged) && judged.changes.back().first + 1 >= step &&
             judged.changes.back().first <= step + 1;
    };
    EXPECT_GE(share_of_cases(40, step + 3, level, is_caught), 0.9) << step;
  }
}

TEST(Trend, LaunchesThatFallIntoModesAreNoChange) {
  for (const unsigned percent : {5, 10, 20, 50}) {
    std::mt19937 chance(3);
    const auto mode = [&](auto) { return chance() % 100 < percent ? 200 : 100; };
    EXPECT_LE(share_of_cases(40, 60, mode), 0.004) << percent;
  }
}

TEST(Trend, ANoisyCaseAmongSteadyOnesStaysNoisy) {
  std::vector<CaseNoise> cases(20, {0.01, 60});
  cases[0].deviation = 0.3;
  cases[1].deviation = 0.008;
  pool_noise(cases);
  EXPECT_GT(cases[0].deviation, 0.2);
  EXPECT_GT(cases[1].deviation, 0.009);
}

TEST(Trend, ADriftIsAChangeOnceItAddsUp) {
  EXPECT_GE(share_of_cases(10, 60, [](auto night) { return 100 + night / 5.9; }), 0.9);
  EXPECT_THAT(exact_nights(60, [](auto night) { return 100 + night / 15.0; }).changes,
              testing::IsEmpty());
  for (const NightlyLevel& level : {NightlyLevel([](auto night) { return 100 + night / 9.8; }),
                                    {[](auto night) { return 100 + 2 * (night / 15); }}}) {
    const JudgedTrend judged = exact_nights(60, level);
    ASSERT_EQ(judged.changes.size(), 1U);
    EXPECT_NEAR(judged.changes[0].to / judged.changes[0].from, 1.06, 0.002);
    EXPECT_LT(judged.changes[0].first, judged.changes[0].last);
  }
}

TEST(Trend, ALevelLastsThreeNights) {
  const auto slow_for = [](std::size_t nights) {
    return exact_nights(20, [=](auto night) { return night + nights < 20 ? 100 : 2000; });
  };
  EXPECT_EQ(slow_for(1).trend.outcome, TrendOutcome::kUnchanged);
  EXPECT_TRUE(slow_for(1).ends_oddly);
  EXPECT_EQ(slow_for(2).trend.outcome, TrendOutcome::kInconclusive);
  EXPECT_EQ(slow_for(3).trend.outcome, TrendOutcome::kRegressed);
}

TEST(Trend, ThePresentIsHeldAgainstTheBestLevelThatCounts) {
  const auto level = [](std::size_t night) { return night / 10 == 1 ? 80 : 100; };
  EXPECT_NEAR(exact_nights(30, level).trend.best_us, 80, 1e-6);
  EXPECT_EQ(exact_nights(30, level, 19).trend.outcome, TrendOutcome::kRegressed);
  EXPECT_EQ(exact_nights(30, level, 20).trend.outcome, TrendOutcome::kChanged);
}

TEST(Trend, TooFewRunsForTheNoiseAreNoPass) {
  const auto level = [](std::size_t night) { return 100 + 15 * (night * 7 % 5); };
  EXPECT_EQ(exact_nights(20, level).trend.outcome, TrendOutcome::kInconclusive);
  EXPECT_EQ(exact_nights(5, [](auto) { return 100; }).trend.outcome, TrendOutcome::kInconclusive);
  EXPECT_EQ(exact_nights(6, [](auto) { return 100; }).trend.outcome, TrendOutcome::kUnchanged);
}

}  // namespace
}  // namespace collbench
