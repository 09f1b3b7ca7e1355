#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verify/health/stage_search.h"
#include "verify/health/suspect_list.h"
#include "verify/plan/case.h"

namespace collbench {

/// As in Setup::demands.
constexpr const char* kBaselineDemand = "--baseline";

struct HealthTerms {
  std::optional<double> tolerance = {};
  bool all_pairs = false;
  bool times_count = true;  ///< Not where ranks share a GPU.
  std::vector<Health::Stage> baseline = {};
  std::map<std::string, int> idle_gpus = {};  ///< By host: those it was given that no rank uses.
};

/// A host, or one rank.
struct Unit {
  std::string name;
  Group ranks;
};

/// Turns what the stages of a health check found into its suspects and its verdict.
class HealthJudge {
 public:
  /// `hosts` is by rank, and `probe` gives the size and the limits. Both must outlive this.
  HealthJudge(std::span<const std::string> hosts, const Case& probe, HealthTerms terms);

  SpeedCriteria criteria_for(std::size_t ranks) const;
  std::string evidence(const TestRecord& record, UnitStatus status,
                       const std::optional<SlowThreshold>& threshold, std::size_t ranks) const;

  /// Records a stage, and holds its typical time against the limits and the baseline.
  void close_stage(const std::string& name, std::size_t ranks,
                   const std::optional<SlowThreshold>& threshold);
  /// The units have equally many ranks.
  void blame_units_and_links(const std::vector<Unit>& units, Suspect::Kind kind,
                             const PairSearch& search);
  /// For the search that the report shows, and not those that follow up on it.
  void close_pairs(const std::vector<Unit>& units, Suspect::Kind kind, const PairSearch& search);
  /// Takes a result from before the search. A fault that no stage has explained clears no host.
  void account_for(const Result& result);

  SuspectList& suspects() { return suspects_; }
  const Grouping& by_host() const { return by_host_; }
  bool times_count() const { return terms_.times_count; }
  void count_round() { ++health_.rounds; }

  /// It clears no host.
  Health so_far() const;
  Health conclude();

 private:
  double busbw_of(double time_us, std::size_t ranks) const;
  double tolerance() const { return terms_.tolerance.value_or(SpeedCriteria{}.tolerance); }
  std::size_t pairs_possible() const;
  const Group& host_of(int rank) const;
  void blame_units(const std::vector<Unit>& units, Suspect::Kind kind, const PairSearch& search,
                   std::size_t ranks);

  std::span<const std::string> hosts_;
  const Case& probe_;
  HealthTerms terms_;
  Grouping by_host_;
  Health health_;
  SuspectList suspects_{hosts_};
  bool has_standard_ = false;
};

/// The ranks of both units.
Group ranks_of(const std::vector<Unit>& units, UnitPair pair);

}  // namespace collbench
