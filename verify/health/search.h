#pragma once

// The searches for what is slow or wrong. They know nothing of collectives or clocks.

#include <functional>
#include <span>
#include <vector>

#include "verify/health/assessment.h"

namespace collbench {

/// Whether there is time for so many more rounds.
using Affords = std::function<bool(int rounds)>;

struct PairSearch {
  PairRecords records;
  Assessment assessment;
};

/// Tests a few rounds of disjoint pairs, retests what is in doubt with partners that are known to
/// be good, and then tests every pair if that is asked for or affordable. `units` is at least 2.
PairSearch search_pairs(int units, const Rules& rules,
                        const std::function<std::vector<Reading>(std::span<const UnitPair>)>& test,
                        const Affords& affords);

struct GroupComparison {
  std::vector<Record> records;
  std::vector<UnitStatus> standings;
  std::optional<SlowThreshold> threshold;
};

/// For groups that are alike and are all tested in each round. Fewer than three are only checked
/// for wrong data and against the limit.
GroupComparison compare_alike(int groups, const Rules& rules,
                              const std::function<std::vector<Reading>()>& test,
                              const Affords& affords);

}  // namespace collbench
