#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <map>
#include "verify/health/assessment.h"

namespace collbench {

/// Chooses the pairs with which to find slow or wrong units and links. It knows nothing of
/// collectives or clocks.
class PairSearch {
 public:
  enum class Step : std::uint8_t {
    kNeighbours,  ///< A few rounds, however many units there are.
    kAlone,       ///< One typical pair, with nothing else running.
    kRetests,     ///< What is in doubt, with partners that are known to be good.
    kSurvey,      ///< Every pair if that is affordable and tells anything, or else a few rounds.
    kEveryPair,
    kRecheck  ///< What has been found slow, in case that was for a moment only.
  };

  /// `layout` has at least two units. The neighbours' rounds go on to `fewest_tests`.
  PairSearch(PairLayout layout, const SpeedCriteria& criteria, bool is_one_way, int fewest_tests);

  void begin(Step step);
  /// The pairs to test at once, given time for `rounds_left`. It is empty at the step's end.
  const PairRound& next(int rounds_left);
  /// Takes a measurement for each of those pairs, and in a one-way search, one of the way back.
  void add(std::span<const Measurement> forward, std::span<const Measurement> back);
  /// Takes wrong data that was seen outside the search.
  void add_wrong(UnitPair pair) { ++records_.links[pair].wrong; }

  void set_tolerance(double tolerance);

  /// The next and the previous in its ring, which may be itself.
  std::vector<int> neighbours_of(int unit) const;
  const PairLayout& layout() const { return layout_; }
  const PairRecords& records() const { return records_; }
  /// As of the last step's end.
  const Assessment& assessment() const { return assessment_; }
  /// The units that had been found slow, and were fast in kRecheck.
  const std::set<int>& recovered() const { return recovered_; }
  /// What the pair of kAlone took.
  std::optional<double> alone_us() const { return alone_us_; }

 private:
  PairRound choose(int rounds_left);
  PairRound neighbours();
  PairRound survey(int rounds_left);
  PairRound retests();
  PairRound recheck();
  PairRound retests_of(UnitStatus status);
  void pair_slow_units();
  PairRound pairs_with_unmet_components() const;
  std::optional<UnitPair> retest_of(int unit, const std::vector<int>& good,
                                    const std::vector<bool>& is_taken);
  std::optional<UnitPair> typical_pair(const std::vector<bool>& is_taken) const;
  double effort_on(UnitPair pair) const;
  UnitPair key_of(UnitPair pair) const;
  void reassess();

  PairLayout layout_;
  SpeedCriteria criteria_;
  int fewest_tests_;
  std::vector<std::pair<std::size_t, std::size_t>> places_;  ///< By unit: its ring, and where.
  Step step_ = Step::kNeighbours;
  int rounds_ = 0;    ///< In this step.
  int surveyed_ = 0;  ///< Rounds of every pair.
  int tests_ = 0;
  std::size_t cursor_ = 0;  ///< Among the good units.
  std::vector<PairRound> planned_;
  std::set<int> never_fast_;          ///< Units that pair_slow_units has planned for.
  std::map<int, int> fast_rechecks_;  ///< In a row, by unit.
  std::set<int> recovered_;
  PairRound round_;
  bool has_control_ = false;  ///< The round's last pair is known to be good.
  PairRecords records_;
  Assessment assessment_;
  bool is_stale_ = true;
  std::optional<double> alone_us_;
};

}  // namespace collbench
