#pragma once

#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// One workload from the ranks' records, of which there must be one at least. It may have no call.
Workload merge_ranks(JobTrace& job);

}  // namespace collbench::traces
