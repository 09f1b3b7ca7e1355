#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <vector>

#include "verify/check/findings.h"
#include "verify/plan/case.h"
#include "verify/run/schedule.h"

namespace collbench {

/// What a rank tells rank 0 when its clock has stopped.
struct Lap {
  std::chrono::nanoseconds time = {};
  Findings findings = {};  ///< Of the batch before.
};

/// What a rank tells rank 0 at the end of a case.
struct Closing {
  Findings findings = {};
  Findings probed = {};
  double coverage = 1;
  RankDump dump = {};
};

void fields(auto& wire, Lap& lap) { wire(lap.time, lap.findings); }
void fields(auto& wire, Closing& c) { wire(c.findings, c.probed, c.coverage, c.dump); }

/// Turns what all ranks saw of one case into its result. Only rank 0 gives it any.
class Referee {
 public:
  Referee(const Case& item, const Settings& settings, int longest_batch, std::string own_work);

  /// The same on every rank.
  Batch first_batch();

  /// Takes each rank's lap of `batch`, and says what follows it.
  Batch next_batch(Batch batch, const std::vector<Lap>& laps);

  /// With no figures yet.
  const Result& result_so_far() const { return result_; }

  Result conclude(std::vector<Closing> closings);

 private:
  void note(const Findings& findings);
  Figures figures_of(std::size_t group) const;

  const Case& case_;
  const Settings& settings_;
  Schedule schedule_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Result result_;
  std::vector<std::vector<double>> samples_;  ///< For each group.
  std::vector<double> slowest_;               ///< Over all groups, for each sample.
  std::set<std::uint64_t> wrong_calls_;
};

}  // namespace collbench
