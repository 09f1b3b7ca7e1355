#pragma once

#include <optional>
#include <string>

#include "verify/tune/tune.h"

namespace collbench {

/// The search. With a `stage_report` it leaves the file to the collbench that launched it.
JobKind search_job(const TuneOptions& tune);

/// One launch of the confirmation.
JobKind confirming_job(const TuneOptions& tune);

/// The algorithm that a search was running when it ended, if it was forcing one.
std::optional<Tuning::Rejection> unfinished_trial(const std::string& stage_report);

/// Prints a line on standard error now and then, and none in the first seconds.
class ProgressLine {
 public:
  explicit ProgressLine(Clock::time_point start) : start_(start) {}

  void show(const std::string& text);

 private:
  Clock::time_point start_;
  Clock::time_point last_ = Clock::now();
};

/// The verdict where no rule is left. The tuning's caveats must be those of the search alone.
std::string default_is_best_text(const Tuning& tuning);

}  // namespace collbench
