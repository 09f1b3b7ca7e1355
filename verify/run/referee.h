#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "verify/plan/case.h"
#include "verify/run/error_log.h"
#include "verify/run/schedule.h"
#include "verify/run/trial.h"

namespace collbench {

/// Turns what all ranks saw of one case into its result. Only rank 0 gives it any.
class Referee {
 public:
  Referee(const Case& item, const Settings& settings, int longest_batch,
          std::span<const std::string> hosts);

  /// The same on every rank.
  Batch first_batch();

  /// Takes each rank's time for `batch`, and says what follows it.
  Batch next_batch(Batch batch, std::span<const std::chrono::nanoseconds> laps);

  /// Takes each rank's findings, and says whether they hold a case's first wrong data.
  bool note(std::span<const Findings> findings);

  /// With no figures yet.
  const Result& result_so_far() const { return result_; }

  Result conclude(std::vector<Closing> closings);

 private:
  Figures figures_of(std::size_t group) const;

  const Case& case_;
  const Settings& settings_;
  Schedule schedule_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Result result_;
  std::vector<std::vector<double>> samples_;      ///< For each group.
  std::vector<double> slowest_;                   ///< Over all groups, for each sample.
  std::vector<std::chrono::nanoseconds> totals_;  ///< For each rank.
  ErrorLog errors_;
};

}  // namespace collbench
