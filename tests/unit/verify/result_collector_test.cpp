#include "verify/run/result_collector.h"

#include <gmock/gmock.h>

#include "verify/program/lower.h"
#include "verify/soak/soak.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

std::vector<PlannedBatch> batches_of(const Settings& settings, int longest,
                                     std::chrono::nanoseconds each = 1us,
                                     const Program& program = {}) {
  Schedule schedule(program, settings, longest);
  std::vector<PlannedBatch> batches;
  std::vector<double> samples;
  while (true) {
    const PlannedBatch batch = schedule.next(samples, each * batches.size());
    if (batch.calls == 0) return batches;
    batches.push_back(batch);
    if (batch.role == PlannedBatch::Role::kTimed) samples.push_back(1);
  }
}

std::vector<int> lengths_of(const std::vector<PlannedBatch>& batches) {
  std::vector<int> lengths(batches.size());
  std::ranges::transform(batches, lengths.begin(), &PlannedBatch::calls);
  return lengths;
}

TEST(Schedule, ExactNumbersAreSpreadEvenly) {
  using testing::ElementsAre;
  EXPECT_THAT(lengths_of(batches_of({.iters = 20, .warmup = 5}, 16)), ElementsAre(1, 4, 10, 10));
  EXPECT_THAT(lengths_of(batches_of({.iters = 7, .warmup = 0}, 3)), ElementsAre(3, 2, 2));
  EXPECT_THAT(lengths_of(batches_of({.iters = 2, .warmup = 0}, 2)), ElementsAre(2));
}

TEST(Schedule, InputsAreRewrittenAtLeastTwiceAndBeforeAKnownEnd) {
  for (const int longest : {1, 4, 20}) {
    for (const Settings& settings :
         {Settings{}, {.iters = 20}, {.iters = 20, .warmup = 5}, {.iters = 20, .warmup = 0}}) {
      const std::vector<PlannedBatch> batches = batches_of(settings, longest);
      EXPECT_GE(std::ranges::count(batches, true, &PlannedBatch::rewrites_inputs), 2);
      EXPECT_TRUE(!settings.iters || batches.back().rewrites_inputs);
    }
  }
}

TEST(Schedule, AGraphFollowsOnePlainCall) {
  const Program program{.rank = 0, .partition = {}, .graph = true};
  EXPECT_THAT(lengths_of(batches_of({.iters = 2, .warmup = 0}, 2, 1us, program)),
              testing::ElementsAre(1, 2));
}

TEST(SlowestRank, IsNamedOnlyIfItStandsOut) {
  using RankTimes = std::vector<std::chrono::nanoseconds>;
  const auto slowest_in = [](const std::vector<RankTimes>& samples) {
    SlowestRank slowest;
    for (const RankTimes& times : samples) slowest.add(times, 20);
    return slowest.find();
  };
  EXPECT_EQ(slowest_in({{950ms, 1000ms, 950ms}}), 1);
  EXPECT_EQ(slowest_in(std::vector<RankTimes>(5, {95us, 95us, 100us})), 2);
  EXPECT_EQ(slowest_in({{50ms, 50ms, 54ms}}), std::nullopt);
  EXPECT_EQ(slowest_in(std::vector<RankTimes>(9, {999us, 1000us, 999us})), std::nullopt);
  EXPECT_EQ(slowest_in({{1s, 2s}, {2s, 1s}, {1s, 2s}}), std::nullopt);
  EXPECT_EQ(slowest_in({{1s}}), std::nullopt);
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
  EXPECT_EQ(batches_of({}, 20).size(), 2 + 20);
  EXPECT_EQ(batches_of({}, 1, 1s).size(), 1 + 5);
}

TEST(ResultCollector, FiguresAreTheSlowestMembersInTheSlowestGroup) {
  const Case item{.work = CollectiveSpec{.collective = Collective::kAllReduce, .count = 1500},
                  .partition = std::make_shared<Partition>(Grouping{{0, 4}, {1, 2, 3}}, 5)};
  const Program program = lower(item, 0);
  const Settings settings{.iters = 6, .warmup = 1};
  const std::vector<std::string> hosts(5, "h");
  ResultCollector collector(program, item.blank_result(), settings, 2, hosts);
  PlannedBatch batch = collector.first_batch();
  for (const auto slow : {900us, 4us, 6us, 40us}) {
    collector.note(batch,
                   std::vector<Findings>(5, {.examined = std::uint64_t{1500} * batch.calls}));
    batch = collector.next_batch(batch,
                                 std::vector<std::chrono::nanoseconds>{2us, 1us, slow, 1us, 1us});
  }
  EXPECT_EQ(batch.calls, 0);
  const Result result = collector.conclude(std::vector<RankSummary>(5));
  EXPECT_EQ(result.status, Status::kPass);
  EXPECT_EQ(result.calls_checked, 6);
  EXPECT_EQ(result.elements_checked, 6 * 5 * 1500);
  EXPECT_THAT(result.samples_us, testing::ElementsAre(2, 3, 20));
  EXPECT_DOUBLE_EQ(result.figures->algbw_gb_s, 2);
  EXPECT_DOUBLE_EQ(result.figures->busbw_gb_s, 2 * 4.0 / 3);
  EXPECT_FALSE(result.figures->time_us.p99);
  EXPECT_DOUBLE_EQ(result.groups[0].figures.busbw_gb_s, 6);
}

}  // namespace
}  // namespace collbench
