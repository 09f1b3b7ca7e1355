#pragma once

// What a health check was asked, and what its stages have measured.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <set>
#include "verify/health/flap_detector.h"
#include "verify/health/group_comparison.h"
#include "verify/health/pair_search.h"
#include "verify/health/rate_history.h"
#include "verify/health/units.h"
#include "verify/plan/case.h"
#include "verify/plan/limits.h"

namespace collbench {

/// As in Setup::demands.
constexpr const char* kBaselineDemand = "--baseline";

/// By how much the last retests may outlast --duration.
constexpr Duration kDurationOvertime = std::chrono::seconds(8);

struct HealthTerms {
  std::optional<double> tolerance = {};
  bool all_pairs = false;
  Duration length = std::chrono::seconds(24);  ///< No round is begun that would end later.
  bool keeps_testing = false;                  ///< For all of that time.
  std::uint64_t largest_transfer = 1 << 20;
  bool times_count = true;  ///< Not where ranks share a GPU.
  bool has_gpus = false;
  bool ranks_share_cpus = false;
  std::vector<Limit> stage_limits = {};
  std::vector<Health::Stage> baseline = {};
  std::map<std::string, int> idle_gpus = {};  ///< By host: those it was given that no rank uses.
  std::chrono::system_clock::time_point began = {};
};

/// What is checked, and against what. All that it refers to must outlive it.
struct HealthRequest {
  std::span<const std::string> hosts;  ///< By rank.
  const Fabric& fabric;
  const Case& probe;  ///< The all_reduce, with the limits that hold for every stage.
  HealthTerms terms;

  double tolerance() const { return terms.tolerance.value_or(SpeedCriteria{}.tolerance); }
  double busbw_of(double time_us, std::size_t ranks) const;

  struct StageLimit {
    std::optional<double> slowest_us;
    std::vector<std::string> texts;
  };
  /// For an all_reduce among so many ranks.
  StageLimit limit_for(std::string_view stage, std::size_t ranks) const;
};

/// All groups run an all_reduce in each round.
struct GroupStage {
  std::string name;
  Grouping groups;
  std::size_t ranks;  ///< In most groups. The others are only checked for wrong data.
  GroupComparison found;
  std::set<std::size_t> recovered = {};  ///< Groups that were slow for a moment only.

  bool is_wrong_everywhere() const;
};

/// How one-way transfers are timed. A test is the fastest of its samples.
struct TransferPlan {
  std::uint64_t bytes = 0;  ///< In each lane.
  int samples = 3;
  std::size_t most_pairs = kMostRanks;  ///< At once.
  double latency_us = 0;
};

/// One-way tests that ran at once.
struct TimedRound {
  std::vector<FlapDetector::Test> tests;
  bool are_neighbours;
  Episode when;
};

struct PairStage {
  std::string name;
  Suspect::Kind kind;  ///< Of its units.
  std::vector<Unit> units;
  std::size_t hosts_in_unit;
  PairSearch search;
  std::optional<TransferPlan> transfers;  ///< With none, the pairs run an all_reduce.
  /// The stage that had the hosts' first ranks, if this has further ones.
  const PairStage* first_turn = nullptr;
  std::vector<TimedRound> unwatched = {};  ///< With --duration, until a Monitor takes them.

  const Assessment& found() const { return search.assessment(); }
  std::size_t lanes() const { return units.front().lanes.size(); }
  bool is_wrong_everywhere() const {
    return !found().threshold && search.records().links.size() > 2;
  }

  // These are for transfers.
  double rate_gb_s(double time_us) const {
    return static_cast<double>(transfers->bytes * lanes()) / time_us / 1e3;
  }
  double resolution() const {
    return found().threshold
               ? resolution_of(*found().threshold, transfers->latency_us, search.alone_us())
               : 1;
  }
};

/// An uplink under load is noisier than a host's link, and seldom loses only a little.
constexpr double kUplinkTolerance = 0.25;

/// The coarsest resolution with which the stage can pass.
double wanted_resolution(const PairStage& stage, double tolerance);

/// Whether each host sends more slowly in `uplinks` than it does in `hosts`.
bool is_narrower(const PairStage& uplinks, const PairStage& hosts);

/// What --duration has seen of one stage's units.
struct Monitoring {
  const PairStage& stage;
  /// Slight slowdowns are common on a busy machine, and must not drown out deep ones.
  FlapDetector deep;
  FlapDetector slight;
  RateHistory history;
};

struct HealthEvidence {
  std::deque<GroupStage> groups;
  std::deque<PairStage> pairs;
  std::optional<Monitoring> monitoring;
  bool are_uplinks_narrow = false;  ///< Pairs under different switches slow each other.
  int rounds = 0;
};

}  // namespace collbench
