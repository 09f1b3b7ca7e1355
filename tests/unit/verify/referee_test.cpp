#include "verify/run/referee.h"

#include <gmock/gmock.h>

#include "verify/run/soak.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

std::vector<int> batch_lengths(const Settings& settings, int longest,
                               std::chrono::nanoseconds each) {
  Schedule schedule(settings, longest);
  std::vector<int> lengths;
  std::vector<double> samples;
  while (const int calls = schedule.next(samples, each * lengths.size()).calls) {
    lengths.push_back(calls);
    if (schedule.is_timed()) samples.push_back(1);
  }
  return lengths;
}

TEST(Schedule, ExactNumbersAreSpreadEvenly) {
  EXPECT_THAT(batch_lengths({.iters = 20, .warmup = 5}, 16, 1us), testing::ElementsAre(5, 10, 10));
  EXPECT_THAT(batch_lengths({.iters = 7, .warmup = 0}, 3, 1us), testing::ElementsAre(3, 2, 2));
}

TEST(DriftMeter, ComparesTheFirstTimesWithTheLatest) {
  DriftMeter meter;
  EXPECT_FALSE(meter.add("x", 10));
  std::optional<Soak::Drift> drift;
  for (int time = 11; time < 110; ++time) drift = meter.add("x", time);
  EXPECT_EQ(drift->first_us, 12);
  EXPECT_EQ(drift->last_us, 107);
}

TEST(Schedule, ByDefaultItEndsWhenSteadyOrOutOfTime) {
  EXPECT_EQ(batch_lengths({}, 20, 1us).size(), 1 + 20);
  EXPECT_EQ(batch_lengths({}, 1, 1s).size(), 1 + 5);
}

TEST(Referee, FiguresAreTheSlowestMembersInTheSlowestGroup) {
  const Case item{.collective = Collective::kAllReduce,
                  .partition = std::make_shared<Partition>(Grouping{{0, 4}, {1, 2, 3}}, 5),
                  .bytes = 6000};
  const Settings settings{.iters = 6, .warmup = 1};
  const std::vector<std::string> hosts(5, "h");
  Referee referee(item, settings, 2, hosts);
  Batch batch = referee.first_batch();
  for (const auto slow : {900us, 4us, 6us, 40us}) {
    batch =
        referee.next_batch(batch, std::vector<std::chrono::nanoseconds>{2us, 1us, slow, 1us, 1us});
  }
  EXPECT_EQ(batch.calls, 0);
  const Result result = referee.conclude(std::vector<Closing>(5));
  EXPECT_EQ(result.status, Status::kPass);
  EXPECT_EQ(result.calls_checked, 6);
  EXPECT_EQ(result.slowest_rank, 2);
  EXPECT_THAT(result.samples_us, testing::ElementsAre(2, 3, 20));
  EXPECT_DOUBLE_EQ(result.figures->algbw_gb_s, 2);
  EXPECT_DOUBLE_EQ(result.figures->busbw_gb_s, 2 * 4.0 / 3);
  EXPECT_FALSE(result.figures->time_us.p99);
  EXPECT_DOUBLE_EQ(result.groups[0].figures.busbw_gb_s, 6);
}

}  // namespace
}  // namespace collbench
