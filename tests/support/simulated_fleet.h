#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "verify/health/health_search.h"
#include "verify/plan/sweep.h"

namespace collbench {

/// Hosts n0, n1, ... on a tree of switches. Flows that cross one link in one direction share it
/// equally. Rates are relative to a good host's, which sends a megabyte in a millisecond.
class SimulatedFleet : public RoundRunner {
 public:
  /// Hosts differ by 1% for good, and each test by `noise`.
  SimulatedFleet(const std::vector<int>& ranks_by_host, unsigned seed) : random(seed) {
    for (int host = 0; host < std::ssize(ranks_by_host); ++host) {
      hosts.insert(hosts.end(), ranks_by_host[host], fmt::format("n{}", host));
      host_of.insert(host_of.end(), ranks_by_host[host], host);
      sends.push_back(1 + 0.01 * gauss(random));
    }
    receives = sends;
    paths.resize(sends.size());
  }

  SimulatedFleet(int count, unsigned seed) : SimulatedFleet(std::vector(count, 1), seed) {}

  /// Adds a tier: `above` gives each host's switch, which is named by `prefix` and that number.
  void add_tier(const std::string& prefix, const std::function<int(int)>& above, double uplink) {
    const std::size_t first = uplinks.size();
    for (int host = 0; host < std::ssize(paths); ++host) {
      paths[host].push_back(first + above(host));
      uplinks.resize(std::max(uplinks.size(), paths[host].back() + 1), uplink);
      fabric.switches[fmt::format("n{}", host)].push_back(fmt::format("{}{}", prefix, above(host)));
    }
  }

  void add_racks(const std::vector<int>& sizes, double uplink) {
    std::vector<int> racks;
    for (int rack = 0; rack < std::ssize(sizes); ++rack)
      racks.insert(racks.end(), sizes[rack], rack);
    add_tier(
        "r", [&](int host) { return racks[host]; }, uplink);
  }

  Health check() {
    const Case probe = expand({{Collective::kAllReduce}, {1'000'000}}, hosts).front();
    return search_fleet({hosts, fabric, probe, terms}, *this);
  }

  std::vector<Measurement> run(const HealthRound& round) override {
    const std::vector<std::vector<UnitPair>> flows = flows_of(round);
    std::vector<int> loads(2 * uplinks.size());
    for (const auto& own : flows) {
      for (const UnitPair& flow : own)
        for_each_uplink(flow, [&](std::size_t way) { ++loads[way]; });
    }
    const bool is_one_way = round.one_way_bytes > 0;
    std::vector<Measurement> measurements;
    double longest = 0;
    for (std::size_t group = 0; group < flows.size(); ++group) {
      double rate = flows[group].empty() ? 10 : HUGE_VAL;
      for (const UnitPair& flow : flows[group]) {
        double own = std::min(sends[flow.first], receives[flow.second]) * pace(flow, seconds());
        for_each_uplink(
            flow, [&](std::size_t way) { own = std::min(own, uplinks[way / 2] / loads[way]); });
        rate = std::min(rate, own);
      }
      const double megabytes = is_one_way ? static_cast<double>(round.one_way_bytes) / 1e6 : 1;
      Measurement measurement{(latency_us + 1000 * megabytes / rate) *
                              std::exp(noise * gauss(random))};
      spoil(round, round.groups[group], measurement);
      longest = std::max(longest, measurement.time_us);
      measurements.push_back(measurement);
    }
    clock += std::chrono::microseconds(std::lround(longest * (is_one_way ? round.samples : 3))) +
             overhead;
    if (round.is_kept) note(round);
    return measurements;
  }

  Duration elapsed() const override { return clock; }
  void publish(Health /*so_far*/) override {}
  double seconds() const { return std::chrono::duration<double>(clock).count(); }

  std::mt19937 random;
  std::normal_distribution<double> gauss;
  std::vector<std::string> hosts;  ///< By rank, as is `host_of`.
  std::vector<int> host_of;
  std::vector<double> sends;
  std::vector<double> receives;
  std::vector<double> uplinks;
  Fabric fabric;
  HealthTerms terms;
  double noise = 0.03;
  double latency_us = 5;
  Duration overhead = std::chrono::milliseconds(20);
  /// A factor on the rate from one host to another, at a time in seconds.
  std::function<double(UnitPair, double)> pace = [](UnitPair, double) { return 1; };
  std::function<void(const HealthRound&, const Group&, Measurement&)> spoil = [](auto&&...) {};
  std::function<void(const HealthRound&)> note = [](const HealthRound&) {};

 private:
  /// By group, the hosts that send and receive. An all_reduce is a ring.
  std::vector<std::vector<UnitPair>> flows_of(const HealthRound& round) const {
    std::vector<std::vector<UnitPair>> flows;
    for (const Group& ranks : round.groups) {
      std::vector<UnitPair>& own = flows.emplace_back();
      const std::size_t step = round.one_way_bytes > 0 ? ranks.size() / 2 : 1;
      for (std::size_t i = 0; i < (round.one_way_bytes > 0 ? step : ranks.size()); ++i) {
        const int a = host_of[ranks[i]];
        const int b = host_of[ranks[(i + step) % ranks.size()]];
        if (a != b || sends.size() == 1)
          own.push_back(round.is_reversed ? UnitPair(b, a) : UnitPair(a, b));
      }
    }
    return flows;
  }

  void for_each_uplink(UnitPair flow, const auto& visit) const {
    const std::vector<std::size_t>& up = paths[flow.first];
    const std::vector<std::size_t>& down = paths[flow.second];
    for (std::size_t tier = 0; tier < up.size() && up[tier] != down[tier]; ++tier) {
      visit(2 * up[tier]);
      visit(2 * down[tier] + 1);
    }
  }

  std::vector<std::vector<std::size_t>> paths;  ///< By host, the uplinks above it.
  Duration clock = {};
};

/// How a search fared on large fleets with several faults at once.
struct FleetScore {
  int slow_hosts = 0;
  int slow_hosts_found = 0;
  int slow_uplinks = 0;
  int slow_uplinks_found = 0;
  int good_hosts = 0;
  int good_hosts_blamed = 0;
  int other_suspects = 0;
  int most_rounds = 0;

  /// Racks of 16 hosts have 4:1 uplinks, and with three tiers, pods of 8 racks have 2:1 above
  /// those. One host in 64 runs at 90%, and one uplink in 32 at half its rate.
  Health add(SimulatedFleet& fleet, int tiers) {
    const auto count = static_cast<int>(fleet.sends.size());
    fleet.terms.tolerance = 0.05;
    fleet.add_tier(
        "r", [](int host) { return host / 16; }, 4);
    if (tiers == 3)
      fleet.add_tier(
          "p", [](int host) { return host / 128; }, 16);
    std::set<std::string> faults;
    for (int i = 0; i <= count / 64; ++i) {
      const std::size_t host = fleet.random() % count;
      (i % 2 == 0 ? fleet.sends : fleet.receives)[host] = 0.9;
      faults.insert(fmt::format("n{}", host));
    }
    const auto host_faults = static_cast<int>(faults.size());
    for (int i = 0; i <= count / 512; ++i) {
      const std::size_t rack = fleet.random() % (count / 16);
      fleet.uplinks[rack] = 2;
      faults.insert(fmt::format("r{}", rack));
    }
    if (tiers == 3) {
      const std::size_t pod = fleet.random() % (count / 128);
      fleet.uplinks[count / 16 + pod] = 8;
      faults.insert(fmt::format("p{}", pod));
    }
    Health health = fleet.check();
    for (const Suspect& suspect : health.suspects) {
      const bool is_host = suspect.kind == Suspect::Kind::kHost;
      const bool is_fault = faults.contains(is_host ? suspect.hosts.front() : suspect.name);
      ++(is_fault  ? is_host ? slow_hosts_found : slow_uplinks_found
         : is_host ? good_hosts_blamed
                   : other_suspects);
    }
    slow_hosts += host_faults;
    slow_uplinks += static_cast<int>(faults.size()) - host_faults;
    good_hosts += count - host_faults;
    most_rounds = std::max(most_rounds, health.rounds);
    return health;
  }
};

}  // namespace collbench
