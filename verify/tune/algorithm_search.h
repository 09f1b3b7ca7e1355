#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/text.h"
#include "reports/records/tuning.h"
#include "transports/algorithms.h"

namespace collbench {

/// What a library's settings can tell apart.
struct SizeKey {
  Collective collective = Collective::kBarrier;
  int ranks = 0;  ///< In a group.
  std::uint64_t bytes = 0;

  auto operator<=>(const SizeKey&) const = default;
};

/// The least speed-up in a search for which an algorithm replaces the default.
constexpr double kWinningMargin = 1.08;
/// Sizes that are no further apart than this ratio may share a rule.
constexpr double kWidestSizeGap = 2.05;

/// Chooses what to measure next, and each size's winner. It runs nothing and reads no clock.
///
/// Each size has rounds, in which every algorithm that may still win is timed once. Between two
/// sizes that are settled it adds another, until it knows where the winner changes.
class AlgorithmSearch {
 public:
  struct Candidates {
    Words names;
    RuleScope scope = RuleScope::kSizes;
  };

  struct Request {
    std::map<Collective, Candidates> candidates;
    std::vector<SizeKey> sizes;
    Duration budget;
    /// Time goes to each size by its share of the step, and no sizes are added.
    bool is_workload = false;
    /// What it may take beyond the budget, while it has neither a winner nor enough rounds.
    Duration extension = {};
  };

  struct Trial {
    SizeKey size;
    std::string algorithm = {};  ///< Empty for the default.
    bool is_audit = false;       ///< It checks a winner on other counts, types and placements.
  };

  struct TrialResult {
    bool is_wrong = false;
    /// Of all the size's calls, each times its weight. Empty if the algorithm does not apply.
    std::optional<double> time_us = {};
    bool has_checked_calls = false;  ///< Without any, an audit is not passed.
  };

  explicit AlgorithmSearch(const Request& request);

  /// Empty at the end. Once the budget is spent, only the winners' audits are left.
  std::optional<Trial> next(Duration now) const;
  void add(const Trial& trial, const TrialResult& measurement, Duration took);

  /// Those at which the default was compared with another algorithm, in enough rounds. A winner
  /// that has not passed its audit is not named.
  std::vector<Tuning::Size> sizes() const;
  /// Empty for one of `sizes`.
  std::string why_not_searched(const SizeKey& size) const;

  /// The share of the sizes that were asked for, or of the step's time, that had enough rounds.
  double coverage() const;
  bool is_covered() const { return coverage() >= (is_workload_ ? 0.9 : 1); }
  /// The share of all sizes so far that need no more rounds.
  double progress() const;

 private:
  struct Contender {
    std::string name;
    std::vector<double> times = {};  ///< Sorted.
    bool is_out = false;             ///< It was wrong, does not apply, or cannot be audited.
    bool is_audited = false;

    double median() const;
    bool is_timed() const { return !is_out && !times.empty(); }
    bool is_far_behind(const Contender& other) const;
    /// By the margin.
    bool leads(const Contender& other) const;
    /// And by a rank-sum test.
    bool beats(const Contender& other) const;
  };

  struct Contest {
    SizeKey size;
    RuleScope scope;
    std::vector<Contender>
        entries;  ///< The default is the first. A collective's all have the same.
    bool is_added = false;
    Duration spent = {};
    std::vector<bool> is_in = {};         ///< By entry, whether it may still win.
    std::optional<std::size_t> due = {};  ///< The entry to time next.
    std::size_t winner = 0;

    bool has_enough_rounds() const;
    bool is_within_round() const;
    bool is_searched() const;
  };

  using Contests = std::vector<Contest*>;

  static void judge_alone(Contest& contest, const Contest* smaller);
  static void judge_together(const Contests& contests);
  static void choose_due(Contest& contest);
  void judge(Collective collective);
  void add_sizes_between(Collective collective);
  double importance(const Contest& contest) const;
  bool has_time(Duration now) const;

  std::map<SizeKey, Contest> contests_;
  Duration budget_;
  Duration extension_;
  bool is_workload_;
  std::optional<SizeKey> last_;
  bool is_default_wrong_ = false;
};

void fields(auto& wire, AlgorithmSearch::Trial& t) { wire(t.size, t.algorithm, t.is_audit); }

}  // namespace collbench
