#pragma once

#include <string>
#include <utility>

#include "reports/live/recorder.h"
#include "verify/plan/case.h"
#include "verify/program/program.h"
#include "verify/run/rank.h"

namespace collbench {

/// What goes around a case's own words to make the command that repeats it.
struct Relaunch {
  std::string program;
  std::string options;
};

/// Runs cases on one rank. It knows neither the transport nor the device.
class CaseRunner {
 public:
  /// `recorder` is null on every rank but 0. `rank.memory` is not needed until `run`.
  CaseRunner(Rank& rank, Recorder* recorder, Relaunch relaunch)
      : rank_(rank), recorder_(recorder), relaunch_(std::move(relaunch)) {}

  /// What `run` needs of the rank's memory.
  std::uint64_t bytes_for(const Case& item) const;

  /// Every rank calls this together. Only rank 0's result is whole.
  Result run(const Case& item);

  /// The same for a program, with no review. `blank` says which case it is.
  std::uint64_t bytes_for(const Program& program) const;
  Result run(const Program& program, Result blank);

 private:
  Support support_for(const Program& program) const;
  int longest_batch_for(const Program& program) const;
  Result measure(const Program& program, Result blank);

  Rank& rank_;
  Recorder* recorder_;
  Relaunch relaunch_;
  bool has_warned_of_copies_ = false;
};

}  // namespace collbench
