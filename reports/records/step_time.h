#pragma once

// What the weighted results of a replay add up to.

#include <optional>
#include <string>

#include "reports/records/report.h"

namespace collbench {

/// A result's time over the whole trace, in microseconds; 0 if it was not timed.
double weighted_time_us(const Result& result);

/// Sets the step's time, and lists the calls that this run left out. It may be called again.
void account_for_workload(Report& report);

/// "a step takes 1.2 ms, with 37 of 39 calls replayed (94.8%)".
std::string replay_text(const Report& report);

/// How the run's workload differs from its trace; empty if it does not, or there is none.
std::string adaptation_text(const Setup& setup);

/// A replay's step as one more case, for comparing runs. Its id differs where the cases that were
/// timed or their weights do.
std::optional<Result> step_result(const Report& report);

}  // namespace collbench
