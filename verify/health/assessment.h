#pragma once

// What tests of pairs say of the units, which are hosts or ranks, and of the links between them.

#include <map>
#include <utility>
#include <vector>

#include "verify/health/slow_threshold.h"

namespace collbench {

/// The lower unit first.
using UnitPair = std::pair<int, int>;

struct TestRecord {
  std::vector<double> times_us;  ///< Of the tests that gave right data.
  int wrong = 0;

  int tests() const { return static_cast<int>(times_us.size()) + wrong; }
};

using PairRecords = std::map<UnitPair, TestRecord>;

struct Assessment {
  std::optional<SlowThreshold> threshold;  ///< Empty if no test gave right data.
  std::vector<UnitStatus> units;
  std::map<UnitPair, UnitStatus>
      links;  ///< Those that are not good, between units that are not bad.
  /// A pair that is more than twice as fast as the typical one, which makes that no standard.
  std::optional<UnitPair> fast_outlier;

  bool is_settled() const;
};

Assessment assess(const PairRecords& records, int units, const SpeedCriteria& criteria);

}  // namespace collbench
