#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "reports/traces/buckets.h"
#include "reports/traces/job_trace.h"
#include "reports/traces/siblings.h"

namespace collbench::traces {

/// How often one group made one call, or one member of it one send.
struct CallTally {
  std::uint32_t call = 0;  ///< Its number in the buckets. A permute's root is its shift.
  int group = 0;           ///< Indexes the job's member lists.
  int source = 0;
  std::size_t rank = 0;  ///< Indexes the job's ranks: the first whose record was counted.
  std::uint64_t times = 0;
};

/// Every member records a call, and this counts it once.
struct GroupCalls {
  std::deque<CallTally> tallies;
  /// Beside each rank's order: the tally that counted the call there, or `kNoCall`.
  std::vector<std::vector<std::uint32_t>> counted;
};

/// Where members recorded equally much, the one that stands first in the job is counted. Throws if
/// members made such different calls that they are not of one job.
GroupCalls count_group_calls(JobTrace& job, const GroupFamilies& families, CallBuckets& buckets);

}  // namespace collbench::traces
