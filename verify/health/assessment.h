#pragma once

// What tests of pairs say of the units and of the links between them.

#include <map>
#include <optional>
#include <vector>

#include "verify/health/pair_layout.h"
#include "verify/health/slow_threshold.h"

namespace collbench {

struct PairRecords {
  /// Otherwise a test goes both ways at once, and its pair has the lower unit first.
  bool is_one_way = false;
  std::map<UnitPair, TestRecord> links = {};

  /// A unit has a port that sends and then one that receives, or one for both.
  int ports_in_unit() const { return is_one_way ? 2 : 1; }
};

struct PortAssessment {
  UnitStatus status = UnitStatus::kDoubtful;
  double time_us = 0;  ///< With partners that are known to be fast, if it has had any.
  int timed = 0;       ///< The tests behind that time.
  int tests = 0;
  int wrong = 0;
  bool was_fast = false;
  std::optional<UnitPair> best_link = {};
  bool must_repeat_best = false;
};

struct Assessment {
  std::optional<SlowThreshold> threshold;  ///< Empty if no test gave right data.
  std::vector<PortAssessment> ports;
  std::vector<UnitStatus> units;  ///< The graver of each one's ports.
  /// Those that are not good, between units that are not bad.
  std::map<UnitPair, UnitStatus> links;
  /// A slow link that may only have been sharing an uplink, and must be tested alone.
  std::optional<UnitPair> to_test_alone;
  /// Slow links that the wiring explains, and which are not judged one by one.
  std::vector<UnitPair> wiring;
  /// Many links are slow, for the wiring or for a cause that is not yet known.
  bool is_uneven = false;
  /// By unit, its connected component in the graph of fast links.
  std::vector<int> components;
  /// A pair that is so much faster than the typical one as to make that no standard.
  std::optional<UnitPair> fast_outlier;

  bool is_settled() const;
};

Assessment assess(const PairRecords& records, const PairLayout& layout,
                  const SpeedCriteria& criteria);

}  // namespace collbench
