#pragma once

// The searches of one stage for what is slow or wrong. They know nothing of collectives or clocks.

#include <cstdint>
#include <span>
#include <vector>

#include "verify/health/assessment.h"

namespace collbench {

/// Tests a few rounds of disjoint pairs, retests what is in doubt with partners that are known to
/// be good, and then tests every pair if that is asked for or affordable.
class PairSearch {
 public:
  /// `units` is at least 2.
  PairSearch(int units, const SpeedCriteria& criteria) : units_(units), criteria_(criteria) {}

  /// The pairs to test at once, given time for `rounds_left`. It is empty at the end.
  const std::vector<UnitPair>& next(int rounds_left);
  /// Takes a measurement for each of those pairs.
  void add(std::span<const Measurement> measurements);

  const PairRecords& records() const { return records_; }
  /// At the end.
  const Assessment& assessment() const { return assessment_; }

 private:
  enum Phase : std::uint8_t {
    kEveryUnit,
    kSpread,
    kRetests,
    kChoice,
    kEveryPair,
    kLastRetests,
    kEnd
  };

  std::vector<UnitPair> round_in_phase(int rounds_left);
  std::vector<UnitPair> retests(int round) const;

  int units_;
  SpeedCriteria criteria_;
  int phase_ = kEveryUnit;
  int scheduled_ = 0;  ///< Rounds of the round robin.
  int retested_ = 0;   ///< Rounds in this phase.
  std::vector<UnitPair> round_;
  PairRecords records_;
  Assessment assessment_;
};

/// For groups that are alike and are all tested in each round. Fewer than three are only checked
/// for wrong data and against the limit.
struct GroupComparison {
  GroupComparison(std::size_t groups, const SpeedCriteria& speed)
      : criteria(speed), records(groups), statuses(groups, UnitStatus::kDoubtful) {}

  bool needs_round() const;
  /// Takes a measurement for each group.
  void add(std::span<const Measurement> measurements);

  SpeedCriteria criteria;
  int rounds = 0;
  std::vector<TestRecord> records;
  std::vector<UnitStatus> statuses;
  std::optional<SlowThreshold> threshold;
};

}  // namespace collbench
