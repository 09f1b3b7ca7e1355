#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "verify/health/health_judge.h"

namespace collbench {

/// Chooses what a health check tests: each host, pairs, rails and the whole job. It runs nothing
/// and reads no clock.
class HealthSearch {
 public:
  /// The arguments are as for HealthJudge.
  HealthSearch(std::span<const std::string> hosts, const Case& probe, HealthTerms terms);
  HealthSearch(const HealthSearch&) = delete;
  HealthSearch& operator=(const HealthSearch&) = delete;

  /// The groups in which to run the probe at once. It is empty at the end.
  Grouping next(Duration time_left);
  /// Takes a measurement for each of those groups, and how long the round took.
  void add(std::vector<Measurement> measurements, Duration took);

  Health so_far() const { return judge_.so_far(); }
  /// `whole_job` has the results from before the search.
  Health conclude(std::span<const Result> whole_job = {});

 private:
  /// One piece of the search. When `next` gives no groups, it has ended and may have queued others.
  struct Task {
    std::function<Grouping(int rounds_left)> next;
    std::function<void(std::vector<Measurement>)> add = {};
  };
  using Threshold = std::optional<SlowThreshold>;

  // These queue a task to run before all that are waiting.
  void queue(std::function<void()> action);
  void queue_groups(const std::string& stage, const Grouping& groups,
                    std::function<void(const GroupComparison&)> then);
  void queue_pairs(std::vector<Unit> units, Suspect::Kind kind, bool is_follow_up,
                   std::function<void(const Threshold&)> then);

  void test_inside_hosts();
  void test_host_pairs();
  void test_further_ranks(std::size_t from, std::size_t each, const SlowThreshold& first);
  void test_rails();
  void follow_rail(std::size_t number, const Group& ranks, const GroupComparison& rails);
  void test_whole_job();

  void blame_library(std::string_view where);
  Grouping sound_hosts();
  std::vector<Unit> hosts_as_units(std::size_t from, std::size_t each);
  std::vector<Unit> ranks_as_units(const Group& ranks) const;

  std::span<const std::string> hosts_;
  HealthJudge judge_;
  SuspectList& suspects_ = judge_.suspects();
  std::vector<Task> tasks_;  ///< The last runs first.
  std::deque<Duration> latest_rounds_ = {{}};
  bool is_wrong_everywhere_ = false;
};

}  // namespace collbench
