#include "verify/watch/failure_detector.h"

#include <gmock/gmock.h>

#include <set>

namespace collbench {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// One of three processes, with --timeout 10 and --init-timeout 30, and a clock that the test
/// moves.
class SimulatedWatch {
 public:
  using Kind = WatchMessage::Kind;

  explicit SimulatedWatch(int process, bool is_linked = true,
                          std::optional<std::chrono::nanoseconds> budget = {})
      : detector({{process, 3, 1}, {10s, 30s}, "MPI_Init", budget}, "own", now) {
    own.place = {.phase = "case"};
    own.started = now;
    if (is_linked)
      detector.connect(process == 0 ? std::vector{1, 2} : std::vector{0}, {"a", "b", "c"});
  }

  /// Whether the run ends within `time`. Peers that answer are where this process is.
  bool ends_within(std::chrono::nanoseconds time) {
    for (const auto stop = now + time; now < stop;) {
      now += RunningClock::kTick;
      if (makes_progress) ++own.changes;
      detector.observe(now, {&own, 1});
      const FailureDetector::Action action = detector.decide(inputs);
      if (const auto* const send = std::get_if<FailureDetector::Send>(&action)) deliver(*send);
      if (const auto* const given = std::get_if<ExitStatus>(&action)) status = given->code;
      if (const auto* const ending = std::get_if<FailureDetector::End>(&action)) end = *ending;
      if (status || end) return true;
    }
    return false;
  }

  const Interruption& trouble() const { return end.value().trouble; }

  Clock::time_point now;
  FailureDetector detector;
  Heartbeat::Reading own;
  FailureDetector::Inputs inputs;
  bool makes_progress = false;
  std::set<int> silent;

  std::vector<Kind> sent;
  std::optional<FailureDetector::End> end;
  std::optional<int> status;

 private:
  void deliver(const FailureDetector::Send& send) {
    sent.push_back(send.message.kind);
    for (const int peer : send.peers) {
      if (send.message.kind == Kind::kQuestion && !silent.contains(peer))
        detector.receive(peer, WatchMessage{Kind::kAnswer, detector.own_ranks()});
    }
  }
};

TEST(FailureDetector, NothingIsSentWhileARunMakesProgress) {
  SimulatedWatch leader(0);
  leader.makes_progress = true;
  EXPECT_FALSE(leader.ends_within(100s));
  EXPECT_TRUE(leader.sent.empty());
}

TEST(FailureDetector, AHangEndsTheRunAtTheTimeoutPlusTheAllowance) {
  SimulatedWatch leader(0);
  leader.own.place.allowance = 5s;
  EXPECT_FALSE(leader.ends_within(15s));
  ASSERT_TRUE(leader.ends_within(1s));
  EXPECT_EQ(leader.trouble().verdict, Verdict::kTimeout);
  EXPECT_EQ(leader.trouble().reason, "no progress for 10 s: all ranks are in case");
}

TEST(FailureDetector, ASilentPeerIsNamedAndItsHostOnlyIfThatTakesNothing) {
  for (const bool is_delivered : {true, false}) {
    SimulatedWatch leader(0);
    leader.silent = {2};
    leader.inputs.is_delivered = [&](int) { return is_delivered; };
    EXPECT_FALSE(leader.ends_within(9900ms));
    ASSERT_TRUE(leader.ends_within(200ms));
    EXPECT_EQ(leader.trouble().reason, is_delivered ? "rank 2 on c stopped answering during case"
                                                    : "rank 2 on c became unreachable during case");
  }
}

TEST(FailureDetector, ALostPeerEndsTheRunAtOnceEvenIfItWasDone) {
  SimulatedWatch leader(0);
  for (const int peer : {1, 2})
    leader.detector.receive(peer, WatchMessage{WatchMessage::Kind::kDone});
  EXPECT_TRUE(leader.detector.are_all_done());
  leader.detector.lose(1);
  EXPECT_FALSE(leader.detector.are_all_done());
  ASSERT_TRUE(leader.ends_within(100ms));
  EXPECT_EQ(leader.trouble().reason, "rank 1 on b died during case");
}

TEST(FailureDetector, ALossThatFollowsALibraryErrorExplainsIt) {
  for (const bool is_lost : {true, false}) {
    SimulatedWatch leader(0);
    leader.inputs.failure = {Verdict::kError, "connection reset"};
    EXPECT_FALSE(leader.ends_within(100ms));
    EXPECT_TRUE(leader.detector.is_ending());
    if (is_lost) leader.detector.lose(2);
    ASSERT_TRUE(leader.ends_within(200ms));
    EXPECT_THAT(leader.trouble().reason, HasSubstr(is_lost ? "died" : "connection reset"));
  }
}

TEST(FailureDetector, ADamagedMessageBlamesItsSender) {
  SimulatedWatch leader(0);
  leader.detector.receive(1, std::nullopt);
  ASSERT_TRUE(leader.ends_within(100ms));
  EXPECT_THAT(leader.trouble().suspects.at(0).hosts, ElementsAre("b"));
}

TEST(FailureDetector, ASlowStartIsAnErrorAtTheInitTimeout) {
  SimulatedWatch leader(0);
  leader.own.place.is_connecting = true;
  EXPECT_FALSE(leader.ends_within(30s));
  ASSERT_TRUE(leader.ends_within(1s));
  EXPECT_EQ(leader.trouble().verdict, Verdict::kError);
  EXPECT_TRUE(leader.trouble().suspects.empty());
}

TEST(FailureDetector, TheBudgetCutsARunOffButHidesNoHang) {
  for (const bool makes_progress : {true, false}) {
    SimulatedWatch leader(0, true, 20s);
    leader.makes_progress = makes_progress;
    leader.own.place.allowance = 60s;
    EXPECT_FALSE(leader.ends_within(19900ms));
    ASSERT_TRUE(leader.ends_within(400ms));
    EXPECT_EQ(leader.trouble().verdict,
              makes_progress ? Verdict::kInconclusive : Verdict::kTimeout);
  }
}

TEST(FailureDetector, APeersReasonOutranksASignalButItsSignalDoesNot) {
  for (const int peers_signal : {0, 2}) {
    SimulatedWatch leader(0);
    leader.inputs.signal = 15;
    leader.detector.receive(1, WatchMessage{.kind = WatchMessage::Kind::kTrouble,
                                            .trouble = {Verdict::kError, "theirs", peers_signal}});
    ASSERT_TRUE(leader.ends_within(300ms));
    EXPECT_EQ(leader.trouble().reason, peers_signal == 0 ? "theirs" : "signal 15 came during case");
  }
}

TEST(FailureDetector, AFollowerLeavesAHangToALeaderThatAnswers) {
  SimulatedWatch follower(1);
  EXPECT_FALSE(follower.ends_within(100s));
  follower.detector.receive(0, WatchMessage{.kind = WatchMessage::Kind::kStatus, .status = {4}});
  ASSERT_TRUE(follower.ends_within(100ms));
  EXPECT_EQ(follower.status, 4);
}

TEST(FailureDetector, AFollowerWaitsLongerAndOnlyTheFirstReplacesTheLeader) {
  for (const int process : {1, 2}) {
    SimulatedWatch follower(process);
    follower.silent = {0};
    EXPECT_FALSE(follower.ends_within(11400ms));
    ASSERT_TRUE(follower.ends_within(300ms));
    EXPECT_EQ(follower.sent.back(), WatchMessage::Kind::kTrouble);
    EXPECT_EQ(follower.end->replaces_leader, process == 1);
    EXPECT_EQ(follower.end->prints, process == 1);
  }
}

TEST(FailureDetector, AFollowerWaitsForALeaderThatWritesTheReport) {
  SimulatedWatch follower(1);
  follower.silent = {0};
  follower.detector.receive(0, WatchMessage{WatchMessage::Kind::kEnding});
  EXPECT_FALSE(follower.ends_within(22s));
  EXPECT_TRUE(follower.ends_within(2s));
}

TEST(FailureDetector, AFollowerTellsItsFailureOnceAndEndsAloneIfNoStatusComes) {
  SimulatedWatch follower(2);
  follower.inputs.failure = {Verdict::kError, "out of memory"};
  EXPECT_FALSE(follower.ends_within(3s));
  EXPECT_THAT(follower.sent, ElementsAre(WatchMessage::Kind::kTrouble));
  ASSERT_TRUE(follower.ends_within(1s));
  EXPECT_TRUE(follower.end->prints);
}

TEST(FailureDetector, TheFirstProcessThatCameReportsThoseMissingFromTheStart) {
  SimulatedWatch last(2, false);
  last.inputs.missing = {0};
  EXPECT_FALSE(last.ends_within(1s));
  last.inputs.missing = {0, 1};
  ASSERT_TRUE(last.ends_within(100ms));
  EXPECT_THAT(last.trouble().suspects.at(0).ranks, ElementsAre(0, 1));
  EXPECT_TRUE(last.end->replaces_leader && last.end->aborts_start);
}

TEST(FailureDetector, ASuspensionCountsTowardsNoTimeout) {
  SimulatedWatch leader(0);
  leader.silent = {1};
  EXPECT_FALSE(leader.ends_within(6s));
  leader.now += 1h;
  EXPECT_FALSE(leader.ends_within(3s));
  EXPECT_TRUE(leader.ends_within(2s));
}

}  // namespace
}  // namespace collbench
