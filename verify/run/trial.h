#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "verify/check/findings.h"
#include "verify/plan/case.h"
#include "verify/run/rank.h"

namespace collbench {

/// What a rank tells rank 0 at the end of a case.
struct Closing {
  Findings findings = {};
  std::optional<double> coverage = {};  ///< The share of the group whose failure would have shown.
  std::string unproven = {};            ///< Why the checks could not tell, if they could not.
  RankDump dump = {};
};

void fields(auto& wire, Closing& c) { wire(c.findings, c.coverage, c.unproven, c.dump); }

/// One rank's part in one case. All ranks call the same methods in the same order.
class Trial {
 public:
  virtual ~Trial() = default;

  /// Checks `done`, whose clocks have all stopped, and says whether it found wrong data.
  virtual bool check(Batch done, PlannedBatch next) = 0;

  /// Gets ready for `next`, which may be empty, and gives all that was found since the last time.
  /// `was_any_wrong` is over all ranks, where inputs are too large to be checked after each call.
  virtual Findings prepare(PlannedBatch next, bool was_any_wrong) = 0;

  /// Makes the batch's calls and returns how long they took here.
  virtual std::chrono::nanoseconds run(Batch batch) = 0;

  /// Ends a case of `rounds` calls. It may make untimed calls of its own.
  virtual Closing close(std::uint64_t rounds) = 0;
};

/// `slots` is the longest batch.
std::unique_ptr<Trial> make_data_trial(Rank& rank, const Case& item, int slots);
std::unique_ptr<Trial> make_barrier_trial(Rank& rank, const Case& item);

}  // namespace collbench
