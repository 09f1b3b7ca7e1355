#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verify/job/job.h"
#include "verify/soak/soak.h"

namespace collbench {

/// The request's cases after `--filter`, `--inject` and the limits. Throws UsageError.
std::vector<Case> plan_cases(const Request& request, std::span<const std::string> hosts);

/// About patterns that match no case, whatever `--filter` leaves.
std::vector<std::string> profile_warnings(const Request& request,
                                          std::span<const std::string> hosts,
                                          const Platform& platform);

/// The arguments must outlive the result.
SoakPlan plan_soak(const Request& request, std::span<const std::string> hosts,
                   const Platform& platform);

}  // namespace collbench
