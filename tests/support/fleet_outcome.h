#pragma once

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/simulated_fleet.h"

namespace collbench {

/// Such as "pass" or "slow: host n2 send".
inline std::string outcome_of(const Health& health) {
  std::string text(name_of(health.verdict));
  for (const Suspect& suspect : health.suspects) {
    text += fmt::format(
        ": {}{} {}", suspect.intermittent ? "intermittent " : "", name_of(suspect.kind),
        suspect.name.empty() ? fmt::format("{}", fmt::join(suspect.hosts, ",")) : suspect.name);
  }
  return text;
}

/// Checks fleets of many seeds, which `build` sets up, and expects this outcome of each.
inline void expect_outcome(int hosts, const std::string& expected,
                           const std::function<void(SimulatedFleet&)>& build) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    SimulatedFleet fleet(hosts, seed);
    fleet.noise = 0.02;
    build(fleet);
    const Health health = fleet.check();
    EXPECT_EQ(outcome_of(health), expected)
        << hosts << " hosts, seed " << seed << ": " << health.summary;
  }
}

inline int total_of(const std::vector<int>& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 0);
}

inline bool has(const Group& group, int rank) { return std::ranges::count(group, rank) > 0; }

}  // namespace collbench
