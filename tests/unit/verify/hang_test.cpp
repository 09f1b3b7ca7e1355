#include "verify/watch/hang.h"

#include <gmock/gmock.h>

namespace collbench {
namespace {

using testing::ElementsAre;

ProcessStatus at(CallStage stage) {
  return {ProcessStatus::State::kPresent, {{3, "case", {5, 1}, stage}}};
}

Interruption explain(const std::vector<ProcessStatus>& processes) {
  return explain_hang({0, 4, 1, {"a", "b", "c", "d"}}, processes, std::chrono::seconds(9));
}

TEST(Hang, AHostThatIsCutOffIsNamed) {
  const ProcessStatus in = at(CallStage::kCalling);
  const Interruption found = explain({in, in, {ProcessStatus::State::kUnreachable}, in});
  EXPECT_EQ(found.reason, "rank 2 on c became unreachable during case");
  EXPECT_EQ(found.suspects.at(0).kind, Suspect::Kind::kHost);
}

TEST(Hang, TheFirstHostDoesNotBlameAllOthersForItsOwnIsolation) {
  const ProcessStatus gone{ProcessStatus::State::kUnreachable};
  const Interruption found = explain({at(CallStage::kCalling), gone, gone, gone});
  ASSERT_EQ(found.suspects.size(), 1);
  EXPECT_THAT(found.suspects[0].hosts, ElementsAre("a"));
}

TEST(Hang, APairThatIsStuckTogetherIsALink) {
  const Interruption found = explain({at(CallStage::kTimed), at(CallStage::kCalling),
                                      at(CallStage::kTimed), at(CallStage::kCalling)});
  EXPECT_EQ(found.reason,
            "no progress for 9 s: ranks 1,3 on b, d fell behind, inside call 5 of case");
  EXPECT_EQ(found.suspects.at(0).kind, Suspect::Kind::kLink);
}

TEST(Hang, ARankThatOnlyWaitsIsNotBlamed) {
  const ProcessStatus ahead{ProcessStatus::State::kPresent, {{4, "next"}}};
  EXPECT_TRUE(explain({at(CallStage::kWaiting), ahead, ahead, ahead}).suspects.empty());
}

ProcessStatus quiet_for(int seconds, bool is_connecting) {
  return {ProcessStatus::State::kPresent,
          {{.is_connecting = is_connecting, .quiet = std::chrono::seconds(seconds)}}};
}

Stall stall_among(const std::vector<ProcessStatus>& processes, int timeout, int init_timeout) {
  return stall_of(processes, {std::chrono::seconds(timeout), std::chrono::seconds(init_timeout)});
}

TEST(Hang, RanksThatWaitForOneThatConnectsHaveNoDeadlineOfTheirOwn) {
  const ProcessStatus waits = quiet_for(900, false);
  EXPECT_EQ(stall_among({waits, quiet_for(299, true)}, 60, 300), Stall::kNone);
  EXPECT_EQ(stall_among({waits, quiet_for(300, true)}, 60, 300), Stall::kSlowStart);
  EXPECT_EQ(stall_among({waits, quiet_for(59, false)}, 60, 300), Stall::kNone);
  EXPECT_EQ(stall_among({waits, quiet_for(60, false)}, 60, 300), Stall::kHang);
}

TEST(Hang, AStartMayHaveTheShorterDeadline) {
  EXPECT_EQ(stall_among({quiet_for(1, false), quiet_for(5, true)}, 60, 5), Stall::kSlowStart);
  EXPECT_EQ(stall_among({quiet_for(1, true), quiet_for(5, true)}, 60, 5), Stall::kNone);
}

TEST(Hang, ASlowStartSaysWhoIsBehindButSuspectsNobody) {
  const ProcessStatus ahead{ProcessStatus::State::kPresent,
                            {{1, "set-up", {}, CallStage::kWaiting, true}}};
  const ProcessStatus behind{ProcessStatus::State::kPresent,
                             {{1, "set-up", {}, CallStage::kWorking, true}}};
  const auto slow = [](const std::vector<ProcessStatus>& processes) {
    return explain_slow_start({0, 2, 1, {"a", "b"}}, processes, std::chrono::seconds(9));
  };
  EXPECT_EQ(slow({ahead, behind}).reason,
            "a slow start: after 9 s, rank 1 on b was still in set-up; raise --init-timeout");
  EXPECT_TRUE(slow({ahead, behind}).suspects.empty());
  EXPECT_THAT(slow({behind, {}}).reason, testing::HasSubstr("the ranks were"));
}

TEST(Hang, DamageFromSeveralHostsBlamesNoneOfThem) {
  const ProcessLayout layout{0, 3, 2, {"a", "a", "b", "b", "c", "c"}};
  const Interruption one = explain_damage(layout, std::vector{2});
  EXPECT_THAT(one.suspects.at(0).ranks, ElementsAre(4, 5));
  EXPECT_THAT(one.suspects.at(0).hosts, ElementsAre("c"));
  EXPECT_TRUE(explain_damage(layout, std::vector{1, 2}).suspects.empty());
}

}  // namespace
}  // namespace collbench
