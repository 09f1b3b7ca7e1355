#include "verify/gate/stopping_rule.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "reports/readers/stored_status.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

Launches::Outcome launch_taking(double time_us) {
  Result result{.id = "all_reduce/float32/sum/8/out",
                .collective = "all_reduce",
                .dtype = "float32",
                .bytes = 8};
  result.status = StoredStatus::of(Status::kPass);
  result.figures = {{.median = time_us}};
  return {{.verdict = Verdict::kPass, .results = {result}}};
}

/// Each launch takes a second, with 3% noise in its figure. Gives the verdict and the launches.
std::pair<Verdict, int> simulated_gate(double ratio, unsigned seed, std::chrono::seconds budget) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(0, 0.03);
  StoppingRule rule({}, budget);
  for (int launches = 1;; ++launches) {
    const int side = launches % 2;
    const double time_us = (side == 1 ? ratio : 1) * std::exp(noise(random));
    if (const auto verdict =
            rule.add(side, launch_taking(time_us), launches * 1s - 1s, launches * 1s))
      return {verdict->report.verdict, launches};
  }
}

TEST(StoppingRule, EndsEarlyOnceTheAnswerIsClear) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(simulated_gate(1, seed, 300s), testing::Pair(Verdict::kPass, testing::Le(40)));
    EXPECT_THAT(simulated_gate(1.25, seed, 300s), testing::Pair(Verdict::kSlow, testing::Le(40)));
  }
}

TEST(StoppingRule, BeginsNoPairThatWouldOutlastTheBudget) {
  EXPECT_EQ(simulated_gate(1, 1, 7s), std::pair(Verdict::kInconclusive, 6));
}

TEST(StoppingRule, AFailedLaunchEndsItAndNamesTheSide) {
  const auto verdict = StoppingRule({}, 1h).add(1, {{Verdict::kWrong, "bad data"}}, 0s, 1s);
  EXPECT_EQ(verdict->report.verdict, Verdict::kWrong);
  EXPECT_EQ(verdict->report.summary, "the candidate: bad data");
}

TEST(StoppingRule, ALaunchThatIsCutShortVoidsItsPairAndMayHaveHung) {
  for (const auto ended : {3s, 9s}) {
    StoppingRule rule({}, ended);
    EXPECT_FALSE(rule.add(0, launch_taking(1), 0s, 1s));
    const auto verdict = rule.add(1, {.is_late = true}, 1s, ended);
    EXPECT_EQ(verdict->may_have_hung, ended == 9s);
    EXPECT_EQ(verdict->report.verdict, Verdict::kInconclusive);
    EXPECT_THAT(
        verdict->report.summary,
        testing::HasSubstr(ended == 9s ? "8 s into a launch of the candidate" : "before one pair"));
  }
}

using SizeTimes = std::array<double, 4>;
using LaunchSource = std::function<SizeTimes(std::mt19937&)>;

/// The verdicts of gates with a tolerance of 5% and a budget of 2 minutes.
std::map<Verdict, int> verdicts_of_gates(int gates, const LaunchSource& baseline,
                                         const LaunchSource& candidate, Duration launch_time) {
  std::mt19937 random(1);
  std::map<Verdict, int> verdicts;
  for (int gate = 0; gate < gates; ++gate) {
    StoppingRule rule({.tolerances = {{{}, 0.05}}}, 2min);
    std::optional<GateVerdict> verdict;
    for (int launches = 0; !verdict; ++launches) {
      Launches::Outcome launch{{.verdict = Verdict::kPass}};
      for (const double time_us : (launches % 2 == 0 ? baseline : candidate)(random)) {
        launch.report.results.push_back({.id = std::to_string(launch.report.results.size()),
                                         .status = StoredStatus::of(Status::kPass),
                                         .figures = Figures{{time_us}}});
      }
      verdict = rule.add(launches % 2, std::move(launch), launches * launch_time,
                         (launches + 1) * launch_time);
    }
    ++verdicts[verdict->report.verdict];
  }
  return verdicts;
}

LaunchSource slowed(const LaunchSource& source, SizeTimes ratios) {
  return [=](std::mt19937& random) {
    SizeTimes times = source(random);
    for (std::size_t i = 0; i < times.size(); ++i) times.at(i) *= ratios.at(i);
    return times;
  };
}

LaunchSource slowed_alike(const LaunchSource& source, double ratio) {
  return slowed(source, {ratio, ratio, ratio, ratio});
}

constexpr auto kRecordedLaunches = std::to_array<SizeTimes>({
#include "tests/fixtures/recorded_launches.inc"
});
constexpr Duration kRecordedLaunchTime = 488ms;

SizeTimes recorded_launch(std::mt19937& random) {
  return kRecordedLaunches.at(random() % kRecordedLaunches.size());
}

TEST(GateOnRecordedLaunches, PassesATwin) {
  auto verdicts = verdicts_of_gates(40, recorded_launch, recorded_launch, kRecordedLaunchTime);
  EXPECT_LE(verdicts[Verdict::kSlow], 1);
  EXPECT_GE(verdicts[Verdict::kPass], 32);
}

TEST(GateOnRecordedLaunches, Flags15PercentAtAnyOneSize) {
  for (std::size_t size = 0; size < 4; ++size) {
    SizeTimes ratios = {1, 1, 1, 1};
    ratios.at(size) = 1.15;
    auto verdicts = verdicts_of_gates(20, recorded_launch, slowed(recorded_launch, ratios),
                                      kRecordedLaunchTime);
    EXPECT_GE(verdicts[Verdict::kSlow], 18);
    EXPECT_EQ(verdicts[Verdict::kPass], 0);
  }
}

/// A share of the launches takes twice as long, with 4% noise for a launch and 2% for each size.
LaunchSource in_two_modes(double slow_share) {
  return [=](std::mt19937& random) {
    std::normal_distribution<> normal;
    const double mode = std::bernoulli_distribution(slow_share)(random) ? 2 : 1;
    const double level = 0.04 * normal(random);
    SizeTimes times;
    for (double& time : times) time = mode * std::exp(level + 0.02 * normal(random));
    return times;
  };
}

TEST(GateInTwoModes, KeepsBothRisksEvenAtTheToleranceItself) {
  const LaunchSource usual = in_two_modes(0.3);
  const auto of_200 = [&](const LaunchSource& candidate) {
    return verdicts_of_gates(200, usual, candidate, 1s);
  };
  auto alike = of_200(slowed_alike(usual, 1.05));
  EXPECT_LE(alike[Verdict::kSlow], 200 * kRisk);
  EXPECT_LE(alike[Verdict::kPass], 200 * kRisk);
  EXPECT_LE(of_200(slowed(usual, {1, 1.05, 1, 1}))[Verdict::kPass], 200 * kRisk);
}

TEST(GateInTwoModes, FlagsARegressionOfEverySizeEvenIfItLooksLikeTheSlowMode) {
  for (const double slow_share : {0.0, 0.3, 0.7}) {
    const LaunchSource usual = in_two_modes(slow_share);
    for (const double ratio : {1.15, 1.4, 2.0})
      EXPECT_EQ(verdicts_of_gates(10, usual, slowed_alike(usual, ratio), 500ms)[Verdict::kSlow],
                10);
  }
}

TEST(GateInTwoModes, DoesNotExplainAwayASlowModeThatComesMoreOften) {
  const LaunchSource usual = in_two_modes(0.3);
  EXPECT_LE(verdicts_of_gates(40, usual, in_two_modes(0.6), 500ms)[Verdict::kPass], 2);
  for (const double slow_share : {0.9, 1.0})
    EXPECT_EQ(verdicts_of_gates(10, usual, in_two_modes(slow_share), 500ms)[Verdict::kSlow], 10);
}

}  // namespace

}  // namespace collbench
