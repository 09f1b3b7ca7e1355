#include "verify/gate/stopping_rule.h"

#include <gmock/gmock.h>

#include <cmath>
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

}  // namespace

}  // namespace collbench
