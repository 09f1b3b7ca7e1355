#pragma once

#include <span>

#include "verify/health/evidence.h"
#include "verify/health/round_runner.h"

namespace collbench {

/// Tests each host, pairs of hosts, uplinks, rails and the whole job, and gives the verdict.
/// `whole_job` has the results from before the search.
Health search_fleet(const HealthRequest& request, RoundRunner& runner,
                    std::span<const Result> whole_job = {});

}  // namespace collbench
