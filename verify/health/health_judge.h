#pragma once

#include <span>

#include "verify/health/evidence.h"

namespace collbench {

/// The suspects and figures while the search goes on. It clears no host.
Health findings_so_far(const HealthRequest& request, const HealthEvidence& evidence);

/// The verdict at the end. `whole_job` has the results from before the search.
Health judge_health(const HealthRequest& request, const HealthEvidence& evidence,
                    std::span<const Result> whole_job);

}  // namespace collbench
