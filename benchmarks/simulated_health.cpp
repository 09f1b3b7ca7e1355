// Runs the health search on simulated fleets, and prints what it found and what that cost.

#include <fmt/format.h>
#include <sys/resource.h>

#include "reports/writers/formats.h"
#include "tests/support/simulated_fleet.h"

namespace collbench {
namespace {

/// With one group's figures for each that a real round's result would keep.
Result result_of(const HealthRound& round, std::size_t number) {
  Result result{.id = fmt::format("round={}", number), .figures = Figures{}};
  for (const Group& ranks : round.groups.size() <= kMostGroupsReported ? round.groups : Grouping{})
    result.groups.push_back(
        {ranks, {{1.2345678, 1.2345678, 1.2345678, 1.2345678}, 1.2345678, 1.2345678}});
  return result;
}

void measure(int hosts, int tiers, int fleets) {
  FleetScore score;
  double longest_s = 0;
  std::size_t largest = 0;
  for (int seed = 0; seed < fleets; ++seed) {
    SimulatedFleet fleet(hosts, seed);
    Report report;
    for (const std::string& host : fleet.hosts) report.setup.ranks.push_back({host});
    fleet.note = [&](const HealthRound& round) {
      report.results.push_back(result_of(round, report.results.size()));
    };
    const Clock::time_point start = Clock::now();
    report.health = score.add(fleet, tiers);
    longest_s = std::max(longest_s, std::chrono::duration<double>(Clock::now() - start).count());
    report.suspects = report.health->suspects;
    largest = std::max(largest, json_writer()(report).size());
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print(
      "{} hosts, {} tiers: {} of {} hosts and {} of {} uplinks found; {} of {} good hosts and {} "
      "other parts blamed; {} rounds, {:.2f} s, {} MiB of memory, {:.1f} MiB of report\n",
      hosts, tiers, score.slow_hosts_found, score.slow_hosts, score.slow_uplinks_found,
      score.slow_uplinks, score.good_hosts_blamed, score.good_hosts, score.other_suspects,
      score.most_rounds, longest_s, usage.ru_maxrss >> 10,
      static_cast<double>(largest) / (1 << 20));
}

}  // namespace
}  // namespace collbench

int main() {  // NOLINT(bugprone-exception-escape)
  for (const int hosts : {64, 512, 4096, 16384}) {
    for (const int tiers : {2, 3}) {
      if (hosts >= 512 || tiers == 2) collbench::measure(hosts, tiers, std::max(16384 / hosts, 3));
    }
  }
}
