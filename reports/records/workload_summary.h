#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace collbench {

/// Calls of a trace that are not replayed, counted as one member made them.
struct NotReplayed {
  std::string reason;
  std::uint64_t count = 0;
  bool is_of_this_run = false;  ///< Their cases were planned, but skipped or not reached.
};

/// What a replay's report says of its workload as a whole.
struct WorkloadSummary {
  std::uint64_t calls = 0;  ///< Those that are not replayed too.
  std::uint64_t steps = 1;
  std::optional<double> time_us = {};  ///< Of the replayed calls in one step.
  std::vector<NotReplayed> not_replayed = {};
  std::vector<std::string> assumptions = {};
  int trace_ranks = 0;
  std::uint64_t shrink = 1;  ///< Every size was divided by this.
};

}  // namespace collbench
