#include "verify/health/group_comparison.h"

#include <algorithm>

namespace collbench {

bool GroupComparison::needs_round() const {
  return rounds < 2 * kSlowTests && std::ranges::count(statuses, UnitStatus::kDoubtful) > 0;
}

void GroupComparison::add(std::span<const Measurement> measurements) {
  constexpr int kFewestRounds = 3;
  std::vector<double> times;
  for (std::size_t group = 0; group < records.size(); ++group) {
    records[group].add(measurements[group]);
    times.insert(times.end(), records[group].times_us.begin(), records[group].times_us.end());
  }
  if (!times.empty()) threshold = slow_threshold_of(times, criteria, kStageSigmas);
  if (++rounds >= kFewestRounds) judge();
}

void GroupComparison::judge() {
  for (std::size_t group = 0; group < records.size(); ++group) {
    const auto slow = std::ranges::count_if(records[group].times_us, [&](double time) {
      return records.size() >= 3
                 ? threshold->is_slow(time)
                 : criteria.slowest_us > threshold->typical_us && time > criteria.slowest_us;
    });
    UnitStatus& status = statuses[group];
    status =
        2 * slow <= rounds || rounds == 2 * kSlowTests ? UnitStatus::kGood : UnitStatus::kDoubtful;
    if (slow >= kSlowTests && 5 * (rounds - slow) <= slow) status = UnitStatus::kSlow;
    if (records[group].wrong > 0) status = UnitStatus::kWrong;
  }
}

}  // namespace collbench
