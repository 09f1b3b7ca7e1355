// Runs a training step, which no single case describes, as one program on local threads.

#include <gmock/gmock.h>

#include "kernels/host/host_device.h"
#include "transports/control/thread_control.h"
#include "transports/descriptor.h"
#include "verify/plan/sweep.h"
#include "verify/program/lower.h"
#include "verify/run/case_runner.h"

namespace collbench {
namespace {

constexpr int kStepRanks = 5;
constexpr std::uint64_t kTimedSteps = 6;

struct StepCall {
  CollectiveSpec spec;
  Grouping groups;
  int receiver;            ///< A rank that has an output.
  std::uint64_t elements;  ///< In all ranks' outputs.
};

/// Ranks 0 and 4 are each in no group for some calls.
std::vector<StepCall> training_step() {
  using enum Collective;
  using enum DataType;
  const Grouping tensor = {{1, 2}, {4, 3}};
  const Grouping data = {{1, 3}, {2, 4}};
  return {{{.collective = kAllGather, .dtype = kBFloat16, .count = 4000}, tensor, 3, 4 * 8000},
          {{.collective = kPermute, .dtype = kFloat16, .count = 77}, {{0, 1, 3}}, 0, 3 * 77},
          {{.collective = kAllToAll, .count = 9, .operands = TensorForm{{3, 6}, 1, 1}},
           tensor,
           2,
           4 * 18},
          {{.collective = kReduceScatter, .in_place = true, .count = 501}, data, 4, 4 * 501},
          {{.collective = kAllReduce, .count = 30, .operands = TensorList{{{10, kInt64}, {20}}}},
           {{0, 2, 3}, {1, 4}},
           1,
           5 * 30},
          {{.collective = kAllReduce, .data = Data::kRandom, .count = 64}, {{3, 1, 2}}, 2, 3 * 64},
          {{.collective = kAllReduce, .op = Op::kAvg, .count = 100}, {{0, 1, 2}}, 1, 3 * 100},
          {{.collective = kReduce, .dtype = kInt32, .op = Op::kMax, .root = 1, .count = 5},
           {{0, 4}},
           4,
           5},
          {{.collective = kBroadcast, .onto_zeros = true, .count = 12},
           whole_world(kStepRanks),
           2,
           5 * 12}};
}

/// `terms` are those of the call with the number `chosen`.
Result run_step(const std::vector<StepCall>& step, std::size_t chosen = 0,
                const Terms& terms = {}) {
  const std::vector<std::string> hosts(kStepRanks, "h");
  const Settings settings{.iters = kTimedSteps, .warmup = 1};
  const std::unique_ptr<Transport> transport =
      parse_transport("local")->open({DeviceKind::kCpu, kStepRanks});
  Recorder recorder({}, {}, table_view());
  LoneControl process;
  Result whole;
  run_ranks(process, kStepRanks, [&](Control& control) {
    Program program{.rank = control.index(),
                    .partition = std::make_shared<Partition>(whole_world(kStepRanks), kStepRanks),
                    .bus_factors = {1}};
    for (std::size_t i = 0; i < step.size(); ++i) {
      append(program, step[i].spec, std::make_shared<Partition>(step[i].groups, kStepRanks),
             i == chosen ? terms : Terms{});
    }
    const std::unique_ptr<Device> device = open_host_device();
    const std::unique_ptr<Communicator> world = transport->connect(control, *device);
    Heartbeat heartbeat;
    Rank rank{control, *device, *world, heartbeat, settings, hosts, 1};
    CaseRunner runner(rank, control.index() == 0 ? &recorder : nullptr, {});
    const Buffer memory = device->allocate(runner.bytes_for(program) + 1);
    rank.memory = memory.get();
    Result result = runner.run(program, {.id = "step"});
    if (control.index() == 0) whole = std::move(result);
  });
  return whole;
}

TEST(Program, AStepOfUnlikeCallsPassesWithEveryElementChecked) {
  std::uint64_t elements = 0;
  for (const StepCall& call : training_step()) elements += call.elements;
  const Result result = run_step(training_step());
  EXPECT_EQ(result.status, Status::kPass) << result.reason;
  EXPECT_EQ(result.calls_checked, kTimedSteps);
  EXPECT_EQ(result.elements_checked, kTimedSteps * elements);
  EXPECT_EQ(result.rounding.value().repeatable, true);
}

TEST(Program, AFaultInAnyOneCallOfAStepIsFound) {
  const std::vector<StepCall> step = training_step();
  for (std::size_t i = 0; i < step.size(); ++i) {
    for (const auto kind : {Injection::Kind::kBitFlip, Injection::Kind::kOverrun}) {
      const Injection fault{.kind = kind, .rank = step[i].receiver, .call = 3};
      SCOPED_TRACE(fault.text() + " in instruction " + std::to_string(i));
      const Result result = run_step(step, i, {.injection = fault});
      EXPECT_EQ(result.status, Status::kWrong);
      EXPECT_EQ(result.calls_wrong, 1);
      ASSERT_EQ(result.errors.size(), 1);
      EXPECT_EQ(result.errors[0].rank, fault.rank);
      EXPECT_EQ(result.errors[0].call, 3);
    }
  }
}

TEST(Program, ReplicasAreComparedWithinTheGroupsOfEachCall) {
  const Injection fault{.kind = Injection::Kind::kReplicasDiffer, .rank = 2, .call = 3};
  const Result result = run_step(training_step(), 5, {.injection = fault});
  ASSERT_EQ(result.errors.size(), 1);
  EXPECT_EQ(result.errors[0].kind, ErrorKind::kReplicasDiffer);
  EXPECT_EQ(result.errors[0].rank, 2);
  EXPECT_EQ(result.errors[0].last_index, 63);
}

TEST(Program, ABarrierAmongOtherCallsIsSkippedRatherThanLeftUnchecked) {
  std::vector<StepCall> step = training_step();
  step.push_back({{.collective = Collective::kBarrier}, whole_world(kStepRanks), 0, 0});
  const Result result = run_step(step);
  EXPECT_EQ(result.status, Status::kSkipped);
  EXPECT_THAT(result.reason, testing::HasSubstr("barrier"));
}

TEST(Program, AReshardCallsOnlyTheCollectivesOfItsRoute) {
  const auto reshard = std::make_shared<Reshard>(Mesh::parse("x=2,y=2"), Shape{4, 6}, "x,y", "x,_");
  const Program program = lower(expand(reshard, std::array{DataType::kInt8}, 4).front(), 0);
  ASSERT_EQ(program.collectives.size(), 1);
  EXPECT_EQ(program.collectives[0].first->groups, (Grouping{{0, 1}, {2, 3}}));
  EXPECT_EQ(program.collectives[0].second, Collective::kAllGather);
  EXPECT_THAT(program.owed, testing::ElementsAre(12, 12, 12, 12));
}

}  // namespace
}  // namespace collbench
