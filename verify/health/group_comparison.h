#pragma once

#include <optional>
#include <span>
#include <vector>

#include "verify/health/slow_threshold.h"

namespace collbench {

/// How many standard deviations of noise a stage's margin is at least.
constexpr double kStageSigmas = 2.5;

/// For groups that are alike and are all tested in each round. Fewer than three are only checked
/// for wrong data and against the limit.
struct GroupComparison {
  GroupComparison(std::size_t groups, const SpeedCriteria& speed)
      : criteria(speed), records(groups), statuses(groups, UnitStatus::kDoubtful) {}

  bool needs_round() const;
  /// Takes a measurement for each group.
  void add(std::span<const Measurement> measurements);
  /// Sets the statuses, which `add` does only from the third round on.
  void judge();

  SpeedCriteria criteria;
  int rounds = 0;
  std::vector<TestRecord> records;
  std::vector<UnitStatus> statuses;
  std::optional<SlowThreshold> threshold;
};

}  // namespace collbench
