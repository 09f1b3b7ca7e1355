#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "verify/check/findings.h"
#include "verify/program/program.h"
#include "verify/run/rank.h"

namespace collbench {

/// What a rank tells rank 0 at the end of a case.
struct RankSummary {
  Findings findings = {};
  std::optional<double> coverage = {};  ///< The share of the group whose failure would have shown.
  std::string unproven = {};            ///< Why the checks could not tell, if they could not.
  RankDump dump = {};
  bool was_copied = false;  ///< The library worked on copies of the buffers, which have no guards.
};

void fields(auto& wire, RankSummary& s) {
  wire(s.findings, s.coverage, s.unproven, s.dump, s.was_copied);
}

/// Runs and checks one rank's program. All ranks call the same methods in the same order.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Checks `done`, whose clocks have all stopped, and says whether it found wrong data.
  virtual bool check(Batch done, PlannedBatch next) = 0;

  /// Gets ready for `next`, which may be empty, and gives all that was found since the last time.
  /// `was_any_wrong` is over all ranks, where inputs are too large to be checked after each call.
  virtual Findings prepare(PlannedBatch next, bool was_any_wrong) = 0;

  /// Makes the batch's calls and returns how long they took here.
  virtual Duration run(Batch batch) = 0;

  /// Ends a case of `rounds` calls. It may make untimed calls of its own.
  virtual RankSummary close(std::uint64_t rounds) = 0;
};

/// `key` seeds the values, and `slots` is the longest batch.
std::unique_ptr<Executor> make_data_executor(Rank& rank, const Program& program, std::uint64_t key,
                                             int slots);
std::unique_ptr<Executor> make_barrier_executor(Rank& rank, const Partition& partition);

}  // namespace collbench
