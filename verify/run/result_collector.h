#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "verify/run/error_log.h"
#include "verify/run/executor.h"
#include "verify/run/schedule.h"
#include "verify/run/slowest_rank.h"

namespace collbench {

/// Turns what all ranks saw of one case into its result. Only rank 0 gives it any.
class ResultCollector {
 public:
  /// `blank` says which case it is.
  ResultCollector(const Program& program, Result blank, const Settings& settings, int longest_batch,
                  std::span<const std::string> hosts);

  /// The same on every rank.
  PlannedBatch first_batch();

  /// Takes each rank's time for `batch`, and says what follows it.
  PlannedBatch next_batch(PlannedBatch batch, std::span<const Duration> times);

  /// Takes each rank's findings on `batch`, and says whether they hold a case's first wrong data.
  bool note(PlannedBatch batch, std::span<const Findings> findings);

  /// With no figures yet.
  const Result& result_so_far() const { return result_; }

  Result conclude(std::vector<RankSummary> summaries);

 private:
  void count_examined(PlannedBatch batch, std::span<const Findings> findings);
  EarnedStatus status_of(bool found_wrong) const;
  Figures figures_of(std::size_t group) const;

  const Program& program_;
  const Settings& settings_;
  std::span<const std::string> hosts_;
  Schedule schedule_;
  Clock::time_point start_ = Clock::now();
  Result result_;
  std::vector<std::vector<double>> samples_;  ///< For each group.
  std::vector<double> slowest_;               ///< Over all groups, for each sample.
  SlowestRank slowest_rank_;
  CheckTally tally_;
  ErrorLog errors_;
};

}  // namespace collbench
