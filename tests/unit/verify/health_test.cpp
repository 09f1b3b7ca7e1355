#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "verify/health/health_search.h"
#include "verify/plan/sweep.h"

namespace collbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Hosts differ by 1% for good, and each test by 3%.
struct Fleet {
  Fleet(int hosts, unsigned seed) : random(seed), paces(hosts) {
    for (double& pace : paces) pace = 1 + 0.01 * noise(random);
  }

  PairSearch search(bool has_time_for_all = false) {
    PairSearch search(static_cast<int>(paces.size()), {});
    for (std::vector<UnitPair> pairs;
         !(pairs = search.next(has_time_for_all ? 1000 : 13)).empty();) {
      ++rounds;
      std::set<int> busy;
      std::vector<Measurement> measurements;
      for (const auto& [a, b] : pairs) {
        EXPECT_TRUE(busy.insert(a).second && busy.insert(b).second);
        const double link = UnitPair(a, b) == slow_link ? 1.3 : 1;
        const bool corrupts = (a == corrupter || b == corrupter) && random() % 4 != 0;
        measurements.push_back(
            {std::max(paces[a], paces[b]) * link * (1 + 0.03 * noise(random)), corrupts});
      }
      search.add(measurements);
    }
    return search;
  }

  std::mt19937 random;
  std::normal_distribution<double> noise;
  std::vector<double> paces;
  UnitPair slow_link = {-1, -1};
  int corrupter = -1;
  int rounds = 0;
};

TEST(PairSearch, FindsSlowHostsInLogarithmicRounds) {
  for (const int hosts : {8, 9, 64, 512, 4096}) {
    int slow = 0;
    int found = 0;
    int good = 0;
    int blamed = 0;
    int most_rounds = 0;
    for (int seed = 0; seed < std::max(8, 8000 / hosts); ++seed) {
      Fleet fleet(hosts, seed);
      for (int i = seed % 4 * std::max(hosts / 20, 1) / 3; i > 0; --i)
        fleet.paces[fleet.random() % hosts] = 1.2;
      const Assessment assessment = fleet.search().assessment();
      for (int host = 0; host < hosts; ++host) {
        const bool is_slow = fleet.paces[host] == 1.2;
        ++(is_slow ? slow : good);
        if (assessment.units[host] == UnitStatus::kSlow) ++(is_slow ? found : blamed);
      }
      EXPECT_TRUE(assessment.links.empty());
      most_rounds = std::max(most_rounds, fleet.rounds);
    }
    RecordProperty(std::to_string(hosts), fmt::format("{} of {}, {} of {}, {} rounds", found, slow,
                                                      blamed, good, most_rounds));
    EXPECT_GE(found, 0.99 * slow) << hosts;
    EXPECT_LT(blamed, 0.001 * good) << hosts;
    EXPECT_LE(most_rounds, 28 + std::bit_width(static_cast<unsigned>(hosts)));
  }
}

TEST(PairSearch, TellsALinkFromAHost) {
  for (const int hosts : {3, 4, 5, 16}) {
    Fleet fleet(hosts, 1);
    fleet.slow_link = {1, 2};
    const PairSearch search = fleet.search(true);
    EXPECT_EQ(search.records().size(), hosts * (hosts - 1) / 2);
    EXPECT_THAT(search.assessment().units, testing::Each(UnitStatus::kGood));
    EXPECT_THAT(search.assessment().links,
                ElementsAre(std::pair(UnitPair(1, 2), UnitStatus::kSlow)));
  }
}

TEST(PairSearch, NamesAHostThatCorruptsNowAndThen) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Fleet fleet(6, seed);
    fleet.corrupter = 4;
    std::vector expected(6, UnitStatus::kGood);
    expected[4] = UnitStatus::kWrong;
    EXPECT_EQ(fleet.search().assessment().units, expected);
  }
}

/// Hosts n0, n1, ... with so many ranks each.
Health examine_hosts(const std::vector<int>& sizes,
                     const std::function<Measurement(const Group&)>& read,
                     const HealthTerms& terms = {}, int rounds = 1000) {
  std::vector<std::string> hosts;
  for (std::size_t host = 0; host < sizes.size(); ++host)
    hosts.insert(hosts.end(), sizes[host], fmt::format("n{}", host));
  const Case probe = expand({{Collective::kAllReduce}, {1000}}, hosts).front();
  HealthSearch search(hosts, probe, terms);
  for (Grouping groups; !(groups = search.next(std::chrono::seconds(rounds--))).empty();) {
    std::vector<Measurement> measurements(groups.size());
    std::ranges::transform(groups, measurements.begin(), read);
    search.add(measurements, std::chrono::seconds(1));
  }
  return search.conclude();
}

Health examine_fleet(int count, const std::function<Measurement(const Group&)>& read,
                     int rounds = 1000) {
  return examine_hosts(std::vector(count, 4), read, {}, rounds);
}

bool has(const Group& group, int rank) { return std::ranges::count(group, rank) > 0; }

TEST(HealthSearch, FollowsASlowRailToItsRank) {
  const Health health = examine_fleet(5, [](const Group& group) {
    return Measurement{has(group, 9) && !has(group, 8) ? 2.0 : 1.0};
  });
  ASSERT_EQ(health.suspects.size(), 1);
  EXPECT_THAT(health.suspects[0].ranks, ElementsAre(9));
  EXPECT_THAT(health.good_hosts, ElementsAre("n0", "n1", "n3", "n4"));
}

TEST(HealthSearch, BlamesNoHostForWhatIsWrongEverywhere) {
  const Health health = examine_fleet(5, [](const Group& group) {
    return Measurement{1, group.size() > 4};
  });
  EXPECT_EQ(health.verdict, Verdict::kWrong);
  EXPECT_THAT(health.summary, HasSubstr("the library"));
  EXPECT_TRUE(health.suspects.empty() && health.good_hosts.empty());
}

TEST(HealthSearch, HalfAFleetThatIsSlowIsNoPass) {
  const Health health = examine_fleet(4, [](const Group& group) {
    return Measurement{group.size() == 8 && (has(group, 0) || has(group, 4)) ? 9.0 : 1.0};
  });
  EXPECT_NE(health.verdict, Verdict::kPass);
  EXPECT_THAT(health.good_hosts, testing::Not(testing::Contains("n0")));
}

TEST(HealthSearch, ClearsNobodyWhenNoiseWouldHideASlowHost) {
  for (const double spread : {1.05, 4.0}) {
    std::mt19937 random(1);
    const Health health = examine_fleet(8, [&](const Group& group) {
      const double share = static_cast<double>(random() % 1000) / 1000;
      return Measurement{group.size() == 8 ? std::pow(spread, share) : 1.0};
    });
    EXPECT_EQ(health.verdict, spread > 2 ? Verdict::kInconclusive : Verdict::kPass);
    EXPECT_EQ(health.good_hosts.size(), spread > 2 ? 0 : 8);
  }
}

TEST(HealthSearch, OnUnevenHostsNoSlowRankGoesUntimed) {
  const HealthTerms terms{.baseline = {{"pairs", 1000, 6, 1.0}, {"pairs", 1000, 2, 1.0}}};
  for (const std::vector<int>& sizes : {std::vector{4, 3, 3}, {4, 3}, {3, 8, 4, 4}, {1, 1, 5}}) {
    EXPECT_EQ(examine_hosts(
                  sizes, [](const Group&) { return Measurement{1}; }, terms)
                  .verdict,
              Verdict::kPass);
    for (int host = 0, rank = 0; host < std::ssize(sizes); ++host) {
      for (const int end = rank + sizes[host]; rank < end; ++rank) {
        const Health health = examine_hosts(
            sizes, [&](const Group& group) { return Measurement{has(group, rank) ? 9.0 : 1.0}; },
            terms);
        EXPECT_NE(health.verdict, Verdict::kPass) << rank;
        EXPECT_THAT(health.good_hosts, testing::Not(testing::Contains(fmt::format("n{}", host))));
        for (const Suspect& suspect : health.suspects) EXPECT_TRUE(has(suspect.ranks, rank));
      }
    }
  }
}

TEST(HealthSearch, NamesTheHostWhoseExtraRankIsSlow) {
  const Health health = examine_hosts(
      {4, 3, 3}, [](const Group& group) { return Measurement{has(group, 3) ? 9.0 : 1.0}; });
  ASSERT_EQ(health.suspects.size(), 1);
  EXPECT_THAT(health.suspects[0].hosts, ElementsAre("n0"));
  EXPECT_THAT(health.good_hosts, ElementsAre("n1", "n2"));
}

TEST(HealthSearch, AHostWithIdleGpusIsNeitherClearedNorBlamed) {
  const Health health = examine_hosts({2, 2, 2}, [](const Group&) { return Measurement{1}; },
                                      {.idle_gpus = {{"n1", 6}}});
  EXPECT_EQ(health.verdict, Verdict::kInconclusive);
  EXPECT_THAT(health.good_hosts, ElementsAre("n0", "n2"));
  EXPECT_TRUE(health.suspects.empty());
}

TEST(HealthSearch, NeverPassesWhenCutShort) {
  const auto read = [](const Group& group) {
    return Measurement{group.size() == 8 && has(group, 8) ? 2.0 : 1.0};
  };
  for (int rounds = 0; rounds < 30; ++rounds) {
    const Health health = examine_fleet(6, read, rounds);
    EXPECT_NE(health.verdict, Verdict::kPass);
    EXPECT_THAT(health.good_hosts, testing::Not(testing::Contains("n2")));
  }
}

}  // namespace
}  // namespace collbench
