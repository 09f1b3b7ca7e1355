#include "reports/records/verdict.h"
#include "tests/support/fleet_outcome.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Runs for 40 s, in which `is_hit` says which ways drop to 30% at which times.
void watch(SimulatedFleet& fleet, const std::function<bool(UnitPair, double)>& is_hit) {
  fleet.terms.keeps_testing = true;
  fleet.terms.length = 40s;
  fleet.pace = [=](UnitPair way, double time) { return is_hit(way, time) ? 0.3 : 1; };
}

bool is_in_flap(double time) { return std::fmod(time, 10) < 3; }

TEST(HealthDuration, NamesWhatFlaps) {
  for (const int hosts : {3, 6, 9}) {
    expect_outcome(hosts, "slow: intermittent host n2", [](SimulatedFleet& fleet) {
      watch(fleet, [](UnitPair way, double time) { return way.first == 2 && is_in_flap(time); });
    });
  }
  expect_outcome(8, "slow: intermittent link n1,n5", [](SimulatedFleet& fleet) {
    watch(fleet,
          [](UnitPair way, double time) { return way == UnitPair(1, 5) && is_in_flap(time); });
  });
  const auto flap_uplink = [](SimulatedFleet& fleet) {
    watch(fleet, [](UnitPair way, double time) {
      return way.first / 3 == 1 && way.second / 3 != 1 && is_in_flap(time + 5);
    });
  };
  expect_outcome(9, "slow: intermittent switch r1", [&](SimulatedFleet& fleet) {
    fleet.add_racks({3, 3, 3}, 10);
    flap_uplink(fleet);
  });
  SimulatedFleet unknown(9, 1);
  flap_uplink(unknown);
  const Health health = unknown.check();
  EXPECT_EQ(health.verdict, Verdict::kSlow);
  EXPECT_THAT(bad_hosts({.suspects = health.suspects}), IsEmpty());
}

// Here a fault lasts for only three rounds, and the other stages take half of the run.
TEST(HealthDuration, WatchesThroughTheOtherStagesOfASlowFleet) {
  for (const std::vector<int>& racks : {std::vector{2, 2, 2}, {3, 3, 4}, {5}, {8}}) {
    int named = 0;
    for (unsigned seed = 0; seed < 20; ++seed) {
      SimulatedFleet fleet(total_of(racks), seed);
      fleet.add_racks(racks, 10);
      fleet.terms.largest_transfer = 50'000'000;
      fleet.overhead = 120ms;
      watch(fleet, [&](UnitPair way, double time) {
        return way.first == 2 && is_in_flap(time + 0.5 * seed);
      });
      const Health health = fleet.check();
      named += outcome_of(health) == "slow: intermittent host n2" ? 1 : 0;
      EXPECT_THAT(health.good_hosts, Not(Contains("n2"))) << seed << ": " << health.summary;
    }
    EXPECT_GE(named, 18) << racks.size() << " racks";
  }
}

TEST(HealthDuration, GivesTheTimesAtWhichAHostWasSlow) {
  SimulatedFleet fleet(6, 1);
  watch(fleet, [](UnitPair way, double time) { return way.second == 2 && is_in_flap(time + 5); });
  const Health health = fleet.check();
  ASSERT_EQ(health.suspects.size(), 1);
  EXPECT_EQ(health.suspects[0].direction, "receive");
  ASSERT_EQ(health.suspects[0].slow_times.size(), 4);
  EXPECT_NEAR(health.suspects[0].slow_times[1].at_s, 15, 0.3);
  EXPECT_NEAR(health.suspects[0].slow_times[1].duration_s, 3, 0.3);
  EXPECT_EQ(health.suspects[0].slow_times[1].started, "1970-01-01T00:00:15Z");
  EXPECT_NEAR(health.timeline.value().units[2].shares[16], 0.3, 0.03);
  EXPECT_NEAR(fleet.seconds(), 40, 0.5);
}

TEST(HealthDuration, OneSlowMomentOrASharedOneBlamesNobody) {
  for (const double from : {0.0, 20.0, 38.0}) {
    expect_outcome(6, "pass", [&](SimulatedFleet& fleet) {
      watch(fleet, [=](UnitPair way, double time) {
        return way.first == 2 && time >= from && time < from + 3;
      });
    });
  }
  // Three hosts are tested one pair at a time, which cannot show that a moment was shared.
  for (const int hosts : {3, 6}) {
    expect_outcome(hosts, hosts == 3 ? "inconclusive" : "pass", [](SimulatedFleet& fleet) {
      watch(fleet, [](UnitPair, double time) { return is_in_flap(time + 5); });
    });
  }
}

TEST(HealthDuration, AHostThatBecomesSlowAndStaysSoIsBlamed) {
  for (const double from : {0.0, 25.0}) {
    expect_outcome(6, "slow: host n2", [&](SimulatedFleet& fleet) {
      watch(fleet, [=](UnitPair way, double time) { return way.first == 2 && time >= from; });
    });
  }
}

TEST(HealthDuration, WhatCannotBeToldFromAFaultIsNoPass) {
  expect_outcome(6, "inconclusive", [](SimulatedFleet& fleet) {
    watch(fleet, [](UnitPair way, double time) { return way.first == 2 && time >= 38; });
  });
  expect_outcome(4, "inconclusive", [](SimulatedFleet& fleet) {
    watch(fleet,
          [](UnitPair way, double time) { return way.first % 2 == 0 && is_in_flap(time + 5); });
  });
}

TEST(HealthDuration, NamesTwoHostsThatFlapTogether) {
  expect_outcome(6, "slow: intermittent host n1: intermittent host n4", [](SimulatedFleet& fleet) {
    watch(fleet,
          [](UnitPair way, double time) { return way.first % 3 == 1 && is_in_flap(time + 5); });
  });
}

TEST(HealthDuration, AHostThatIsAlwaysSlowIsNotTakenForOneThatFlaps) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    SimulatedFleet fleet(8, seed);
    fleet.add_racks({3, 3, 2}, 10);
    fleet.receives[1] = 0.7;
    watch(fleet, [](UnitPair way, double time) { return way.first == 4 && is_in_flap(time + 5); });
    fleet.spoil = [&](const HealthRound&, const Group&, Measurement& measurement) {
      if (fleet.random() % 100 == 0) measurement.time_us *= 1.4;
    };
    const Health health = fleet.check();
    ASSERT_EQ(outcome_of(health), "slow: intermittent host n4: host n1") << seed;
    EXPECT_THAT(health.suspects[1].reason, HasSubstr("n1 is slow to receive")) << seed;
  }
}

TEST(HealthDuration, WrongDataLateInTheRunIsFollowedUp) {
  expect_outcome(6, "wrong: host n4", [](SimulatedFleet& fleet) {
    watch(fleet, [](UnitPair, double) { return false; });
    fleet.spoil = [&](const HealthRound&, const Group& ranks, Measurement& measurement) {
      measurement.is_wrong = has(ranks, 4) && fleet.seconds() > 20;
    };
  });
}

}  // namespace
}  // namespace collbench
