#pragma once

#include "cli/options/run_options.h"
#include "verify/suites/nccl_tests_cases.h"

namespace collbench {

/// `arguments` start with the collective. It sets the `options` that flags stand for. Throws
/// UsageError or HelpRequest.
PerfFlags parse_perf_flags(const Words& arguments, RunOptions& options);

}  // namespace collbench
