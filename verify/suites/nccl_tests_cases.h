#pragma once

#include <vector>

#include "cli/nccl_tests/flags.h"
#include "verify/plan/case.h"

namespace collbench {

/// Two for each of nccl-tests' rows, in its order and at its sizes. Throws UsageError.
std::vector<Case> perf_cases(const PerfFlags& flags, int ranks, int ranks_per_process);

}  // namespace collbench
