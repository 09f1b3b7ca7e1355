#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// One GPU of one process in NCCL's log.
struct LoggedRank {
  RankTrace trace;
  std::string host;
  std::string bus;
  std::uint64_t device = 0;
  std::uint64_t pid = 0;
  std::map<std::uint64_t, std::uint64_t> uses_of_name = {};
  std::map<std::uint64_t, int> position_by_id = {};
};

/// Works out the global ranks, which no line holds, and adds them to the job. Throws if they are
/// not of one job.
void number_logged_ranks(std::deque<LoggedRank> ranks, JobTrace& job);

}  // namespace collbench::traces
