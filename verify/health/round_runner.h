#pragma once

#include <cstdint>
#include <vector>

#include "base/clock.h"
#include "reports/records/report.h"
#include "transports/groups/groups.h"
#include "verify/health/slow_threshold.h"

namespace collbench {

/// Groups that are all tested at once.
struct HealthRound {
  Grouping groups = {};
  /// With 0, each group runs the all_reduce. Otherwise each rank in a group's first half sends so
  /// many bytes to its match in the second half, and the fastest of `samples` counts.
  std::uint64_t one_way_bytes = 0;
  int samples = 0;
  bool is_reversed = false;  ///< The second half sends.
  bool is_kept = true;       ///< In the report, even if its data is right.
  /// In place of the fastest sample. Lanes that wait for CPUs may start far apart, and those that
  /// share a link then look fastest when they overlap least.
  bool takes_median = false;
};

constexpr std::size_t kMostGroupsReported = 64;

/// Of a round with more groups, the report keeps only those that failed.
inline void trim_for_report(Result& round) {
  if (round.groups.size() <= kMostGroupsReported) return;
  std::erase_if(round.groups,
                [](const GroupResult& group) { return group.status == Status::kPass; });
  round.groups.shrink_to_fit();
}

/// All that a health check needs of the ranks and the clock, so that a test can simulate both.
class RoundRunner {
 public:
  virtual ~RoundRunner() = default;

  /// Gives a measurement for each group.
  virtual std::vector<Measurement> run(const HealthRound& round) = 0;
  /// Since the check began.
  virtual Duration elapsed() const = 0;
  /// Takes what has been found so far, as a hang or the budget may end the run in any round.
  virtual void publish(Health so_far) = 0;
};

}  // namespace collbench
