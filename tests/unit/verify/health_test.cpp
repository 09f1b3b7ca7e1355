#include <gmock/gmock.h>

#include <bit>

#include <fmt/ranges.h>
#include <array>
#include "reports/records/verdict.h"
#include "tests/support/fleet_outcome.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(HealthSearch, FindsSeveralFaultsInLogarithmicRounds) {
  FleetScore all;
  for (const auto& [hosts, tiers, fleets] : {std::tuple(64, 2, 20), {512, 3, 4}, {2048, 3, 1}}) {
    for (int seed = 0; seed < fleets; ++seed) {
      SimulatedFleet fleet(hosts, seed);
      EXPECT_LE(all.add(fleet, tiers).rounds, 20 * std::bit_width(static_cast<unsigned>(hosts)));
    }
  }
  EXPECT_GE(all.slow_hosts_found, 0.99 * all.slow_hosts);
  EXPECT_GE(all.slow_uplinks_found, 0.99 * all.slow_uplinks);
  EXPECT_EQ(all.good_hosts_blamed + all.other_suspects, 0);
}

TEST(HealthSearch, PassesAHealthyFleetEarlyAndSaysWhatItCouldHaveSeen) {
  for (const int hosts : {3, 4, 5, 8, 31}) {
    SimulatedFleet fleet(hosts, 1);
    const Health health = fleet.check();
    EXPECT_EQ(outcome_of(health), "pass") << health.summary;
    EXPECT_NEAR(health.resolution.value(), 0.13, 0.04);
    EXPECT_EQ(health.pairs.size(), hosts * (hosts - 1) / 2);
    EXPECT_EQ(health.good_hosts.size(), hosts);
    EXPECT_LT(fleet.seconds(), 5);
  }
}

TEST(HealthSearch, AHostThatHasLostTheResolutionIsReported) {
  for (const double noise : {0.01, 0.03, 0.06}) {
    int reported = 0;
    for (unsigned seed = 0; seed < 40; ++seed) {
      SimulatedFleet healthy(12, seed);
      SimulatedFleet faulty(12, seed);
      healthy.noise = faulty.noise = noise;
      faulty.sends[5] = 1 - healthy.check().resolution.value();
      reported += faulty.check().verdict == Verdict::kPass ? 0 : 1;
    }
    EXPECT_GE(reported, 34) << noise;
  }
}

TEST(HealthSearch, SaysWhetherAHostSendsOrReceivesSlowly) {
  for (const int hosts : {3, 4, 5, 10}) {
    for (const std::string direction : {"send", "receive", "both"}) {
      SimulatedFleet fleet(hosts, 2);
      if (direction != "receive") fleet.sends[1] = 0.8;
      if (direction != "send") fleet.receives[1] = 0.8;
      const Health health = fleet.check();
      ASSERT_EQ(outcome_of(health), "slow: host n1") << hosts << direction;
      EXPECT_EQ(health.suspects[0].direction, direction);
      EXPECT_EQ(health.good_hosts.size(), hosts - 1);
    }
  }
}

TEST(HealthSearch, TellsALinkFromAHost) {
  for (const int hosts : {3, 4, 5, 16}) {
    for (const int other : {1, 2}) {
      expect_outcome(hosts, fmt::format("slow: link n0,n{}", other), [&](SimulatedFleet& fleet) {
        fleet.pace = [=](UnitPair way, double) { return way == UnitPair(other, 0) ? 0.7 : 1; };
      });
    }
  }
  expect_outcome(9, "slow: link n1,n7", [&](SimulatedFleet& fleet) {
    fleet.add_racks({3, 3, 3}, 10);
    fleet.pace = [](UnitPair way, double) { return way == UnitPair(1, 7) ? 0.5 : 1; };
  });
}

TEST(HealthSearch, EquallyNarrowUplinksAreADesign) {
  for (const std::vector<int>& racks :
       {std::vector{3, 3, 3}, {2, 2, 2}, {4, 3, 2}, {5, 5}, {8, 4, 4, 2}}) {
    for (const double uplink : {0.4, 0.85, 1.0, 2.0}) {
      for (const bool has_topology : {true, false}) {
        // So near the tolerance, only a topology tells the uplinks from a few slow links.
        if (!has_topology && uplink == 0.85) continue;
        SCOPED_TRACE(fmt::format("{} {} {}", fmt::join(racks, "+"), uplink, has_topology));
        expect_outcome(total_of(racks), "pass", [&](SimulatedFleet& fleet) {
          fleet.add_racks(racks, uplink);
          if (!has_topology) fleet.fabric = {};
        });
      }
    }
  }
}

TEST(HealthSearch, FindsAHostBehindNarrowUplinks) {
  for (const bool has_topology : {true, false}) {
    expect_outcome(10, "slow: host n3", [&](SimulatedFleet& fleet) {
      fleet.add_racks({3, 3, 4}, 0.4);
      fleet.sends[3] = 0.8;
      if (!has_topology) fleet.fabric = {};
    });
  }
  const auto in_pairs = [](double uplink) {
    return [=](SimulatedFleet& fleet) {
      fleet.add_racks({2, 2, 2}, uplink);
      fleet.sends[3] = 0.8;
    };
  };
  expect_outcome(6, "slow: host n3", in_pairs(1));
  // No third host can tell the sender from the receiver.
  expect_outcome(6, "slow: link n2,n3", in_pairs(0.4));
}

TEST(HealthSearch, AHostThatHasOnlyBeenSeenThroughANarrowUplinkIsNotCleared) {
  for (const bool is_listed : {true, false}) {
    for (const auto& [uplink, outcome] : {std::pair(0.4, "inconclusive"), {2.0, "pass"}}) {
      expect_outcome(7, outcome, [&, rate = uplink](SimulatedFleet& fleet) {
        fleet.add_racks({3, 3, 1}, rate);
        if (!is_listed) fleet.fabric.switches.erase("n6");
      });
    }
  }
}

TEST(HealthSearch, ASlowHostDoesNotTakeItsRackWithIt) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SimulatedFleet known(14, seed);
    known.add_racks({2, 4, 3, 3, 2}, 0.85);
    known.sends[9] = 0.5;
    EXPECT_EQ(outcome_of(known.check()), "slow: host n9") << seed;
    SimulatedFleet unknown(6, seed);
    unknown.add_racks({2, 2, 2}, 0.4);
    unknown.fabric = {};
    unknown.sends[0] = unknown.receives[0] = 0.5;
    const Health health = unknown.check();
    EXPECT_NE(health.verdict, Verdict::kPass);
    EXPECT_THAT(bad_hosts({.suspects = health.suspects}), Not(Contains("n1"))) << seed;
  }
}

TEST(HealthSearch, OnGpusASlowReductionIsFoundAtTheTolerance) {
  expect_outcome(8, "slow: host n2", [](SimulatedFleet& fleet) {
    fleet.terms.has_gpus = true;
    fleet.spoil = [](const HealthRound& round, const Group& ranks, Measurement& measurement) {
      if (round.one_way_bytes == 0 && has(ranks, 2)) measurement.time_us *= 1.25;
    };
  });
}

TEST(HealthSearch, PutsASlowUplinkDownToItsSwitch) {
  for (const std::vector<int>& racks : {std::vector{3, 3, 3}, {2, 2, 2}, {4, 2, 3}, {3, 1, 3}}) {
    for (const double others : {1.0, 10.0}) {
      expect_outcome(total_of(racks), "slow: switch r1", [&](SimulatedFleet& fleet) {
        fleet.add_racks(racks, others);
        fleet.uplinks[1] = 0.4;
      });
    }
  }
  // One pair alone cannot fill this uplink.
  expect_outcome(24, "slow: switch r2", [&](SimulatedFleet& fleet) {
    fleet.add_racks({8, 8, 8}, 8);
    fleet.uplinks[2] = 4;
  });
}

TEST(HealthSearch, HostsThatAreSlowOnlyTowardsOutsidersAreOneUnnamedSwitch) {
  for (const bool is_interleaved : {false, true}) {
    expect_outcome(9, is_interleaved ? "slow: switch n1,n4,n7" : "slow: switch n3,n4,n5",
                   [&](SimulatedFleet& fleet) {
                     fleet.add_tier(
                         "r", [&](int host) { return is_interleaved ? host % 3 : host / 3; }, 10);
                     fleet.uplinks[1] = 0.4;
                     fleet.fabric = {};
                   });
  }
}

TEST(HealthSearch, NoHostIsDrainedForItsUplinkHoweverTheRanksAreOrdered) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SimulatedFleet fleet(static_cast<int>(6 + seed % 5), seed);
    std::vector<int> racks(fleet.hosts.size());
    for (std::size_t host = 0; host < racks.size(); ++host)
      racks[host] = static_cast<int>(host % 3);
    std::shuffle(racks.begin(), racks.end(), fleet.random);
    fleet.add_tier(
        "r", [&](int host) { return racks[host]; }, std::array{0.4, 1.0, 10.0}[seed % 3]);
    fleet.uplinks[1] = 0.4;
    if (seed % 2 == 0) fleet.fabric = {};
    const Health health = fleet.check();
    EXPECT_THAT(bad_hosts({.suspects = health.suspects}), IsEmpty())
        << seed << fmt::format(" {} ", fmt::join(racks, "")) << health.summary;
  }
}

TEST(HealthSearch, TwoSwitchesAreTooFewToBlameOne) {
  SimulatedFleet fleet(8, 1);
  fleet.add_racks({4, 4}, 10);
  fleet.uplinks[1] = 0.4;
  const Health health = fleet.check();
  EXPECT_EQ(outcome_of(health), "pass");
  EXPECT_THAT(health.warnings, ElementsAre(HasSubstr("switch r0 and switch r1")));
}

void add_domains(SimulatedFleet& fleet, const std::vector<int>& domains) {
  for (const int domain : domains) fleet.fabric.nvlink_domains.push_back(std::to_string(domain));
  fleet.pace = [=](UnitPair way, double) {
    return domains[way.first] == domains[way.second] ? 9 : 1;
  };
}

TEST(HealthSearch, ComparesPairsOnlyWithinTheirNvlinkClass) {
  const std::vector<int> domains = {0, 0, 0, 0, 1, 1, 1, 1, 2};
  expect_outcome(9, "pass", [&](SimulatedFleet& fleet) { add_domains(fleet, domains); });
  for (const bool is_inside : {true, false}) {
    expect_outcome(9, "slow: host n5", [&](SimulatedFleet& fleet) {
      add_domains(fleet, domains);
      fleet.pace = [=, healthy = fleet.pace](UnitPair way, double time) {
        const bool is_hit = way.first == 5 && (domains[way.second] == 1) == is_inside;
        return healthy(way, time) * (is_hit ? 0.8 : 1);
      };
    });
  }
  SimulatedFleet fleet(9, 1);
  add_domains(fleet, domains);
  EXPECT_THAT(fleet.check().warnings, ElementsAre(HasSubstr("n8 (2)")));
  expect_outcome(5, "inconclusive", [](SimulatedFleet& few) { add_domains(few, {0, 0, 0, 0, 1}); });
}

TEST(HealthSearch, ClearsNobodyWhenNoiseWouldHideASlowHost) {
  expect_outcome(8, "inconclusive", [](SimulatedFleet& fleet) { fleet.noise = 0.3; });
  SimulatedFleet fleet(8, 1);
  fleet.noise = 0.3;
  const Health health = fleet.check();
  EXPECT_GT(health.resolution, 0.2);
  EXPECT_THAT(health.good_hosts, IsEmpty());
}

TEST(HealthSearch, LatencyThatWouldHideASlowHostIsNoPass) {
  SimulatedFleet fleet(8, 1);
  fleet.latency_us = 5000;
  EXPECT_THAT(fleet.check().summary, HasSubstr("raise --sizes"));
}

TEST(HealthSearch, APaceThatPairsShareDoesNotHideASlowHost) {
  expect_outcome(8, "slow: host n2", [](SimulatedFleet& fleet) {
    fleet.sends[2] = 0.7;
    fleet.spoil = [](const HealthRound& round, const Group&, Measurement& measurement) {
      const double shared_us = static_cast<double>(round.one_way_bytes * round.groups.size()) / 2e3;
      measurement.time_us = std::max(measurement.time_us, shared_us);
    };
  });
}

TEST(HealthSearch, SlowTestsThatStrikeAtRandomBlameNobody) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    SimulatedFleet fleet(8, seed);
    fleet.spoil = [&](const HealthRound&, const Group&, Measurement& measurement) {
      if (fleet.random() % 3 == 0)
        measurement.time_us *= 1.2 + 0.1 * static_cast<double>(fleet.random() % 10);
    };
    const Health health = fleet.check();
    EXPECT_EQ(health.suspects.size(), 0) << seed << ": " << health.summary;
  }
}

TEST(HealthSearch, MostOfAFleetThatIsSlowIsNoPass) {
  for (const auto& [hosts, slow] : {std::pair(4, 2), {5, 3}, {8, 6}}) {
    SimulatedFleet fleet(hosts, 1);
    for (int host = 0; host < slow; ++host) fleet.sends[host] = fleet.receives[host] = 0.7;
    const Health health = fleet.check();
    EXPECT_NE(health.verdict, Verdict::kPass) << hosts;
    EXPECT_THAT(health.good_hosts, Not(Contains("n0")));
  }
}

TEST(HealthSearch, NeverPassesWhenCutShort) {
  for (Duration length = 0s; length < 3s; length += 50ms) {
    SimulatedFleet fleet(6, 1);
    fleet.sends[2] = 0.5;
    fleet.terms.length = length;
    const Health health = fleet.check();
    EXPECT_NE(health.verdict, Verdict::kPass);
    EXPECT_THAT(health.good_hosts, Not(Contains("n2")));
  }
}

TEST(HealthSearch, TwoHostsPassOnlyAgainstAStandardThatIsCloseEnough) {
  for (const auto& [busbw, verdict] :
       {std::pair(0.1, Verdict::kInconclusive), {0.9, Verdict::kPass}, {1.2, Verdict::kSlow}}) {
    SimulatedFleet fleet(2, 1);
    fleet.terms.stage_limits = {
        parse_limit(Limit::Kind::kMinBusbw, fmt::format("pairs={}GB/s", busbw))};
    EXPECT_EQ(fleet.check().verdict, verdict) << busbw;
  }
}

TEST(HealthSearch, NamesAHostThatCorruptsNowAndThen) {
  expect_outcome(6, "wrong: host n4", [](SimulatedFleet& fleet) {
    fleet.spoil = [&](const HealthRound&, const Group& ranks, Measurement& measurement) {
      measurement.is_wrong = ranks.size() > 1 && has(ranks, 4) && fleet.random() % 4 != 0;
    };
  });
}

TEST(HealthSearch, BlamesNoHostForWhatIsWrongEverywhere) {
  SimulatedFleet fleet(std::vector(5, 4), 1);
  fleet.spoil = [](const HealthRound&, const Group& ranks, Measurement& measurement) {
    measurement.is_wrong = ranks.size() > 4;
  };
  const Health health = fleet.check();
  EXPECT_EQ(outcome_of(health), "wrong");
  EXPECT_THAT(health.summary, HasSubstr("the library"));
  EXPECT_THAT(health.good_hosts, IsEmpty());
}

TEST(HealthSearch, FollowsASlowRailToItsRank) {
  SimulatedFleet fleet(std::vector(5, 4), 1);
  fleet.spoil = [](const HealthRound&, const Group& ranks, Measurement& measurement) {
    if (has(ranks, 9) && !has(ranks, 8)) measurement.time_us *= 2;
  };
  const Health health = fleet.check();
  ASSERT_EQ(outcome_of(health), "slow: rank n2");
  EXPECT_THAT(health.suspects[0].ranks, ElementsAre(9));
  EXPECT_THAT(health.good_hosts, ElementsAre("n0", "n1", "n3", "n4"));
}

TEST(HealthSearch, OnUnevenHostsNoSlowRankGoesUntimed) {
  for (const std::vector<int>& sizes : {std::vector{4, 3, 3}, {4, 3}, {3, 8, 4, 4}, {1, 1, 5}}) {
    for (int rank = -1; rank < total_of(sizes); ++rank) {
      SimulatedFleet fleet(sizes, 1);
      fleet.noise = 0.01;
      fleet.terms.baseline = {{"pairs", 1'000'000, 6, 1000}, {"pairs", 1'000'000, 2, 1000}};
      fleet.spoil = [&](const HealthRound&, const Group& ranks, Measurement& measurement) {
        if (has(ranks, rank)) measurement.time_us /= 0.8;
      };
      const Health health = fleet.check();
      EXPECT_EQ(health.verdict == Verdict::kPass, rank < 0) << rank << ": " << health.summary;
      if (rank < 0) continue;
      EXPECT_THAT(health.good_hosts, Not(Contains(fleet.hosts[rank])));
      for (const Suspect& suspect : health.suspects)
        EXPECT_TRUE(has(suspect.ranks, rank)) << suspect.reason;
    }
  }
}

TEST(HealthSearch, AHostWithIdleGpusIsNeitherClearedNorBlamed) {
  SimulatedFleet fleet({2, 2, 2}, 1);
  fleet.terms.idle_gpus = {{"n1", 6}};
  const Health health = fleet.check();
  EXPECT_EQ(outcome_of(health), "inconclusive");
  EXPECT_THAT(health.good_hosts, ElementsAre("n0", "n2"));
}

}  // namespace
}  // namespace collbench
