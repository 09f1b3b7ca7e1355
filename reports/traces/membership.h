#pragma once

#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// Gives each trace its rank, and each group its members, size and this rank's position. Returns
/// the number of ranks in the job. Says what it had to assume, and throws if the traces disagree.
int settle_membership(JobTrace& job);

}  // namespace collbench::traces
