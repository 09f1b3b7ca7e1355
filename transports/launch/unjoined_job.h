#pragma once

#include <string>
#include <vector>

#include "transports/launch/launch.h"

namespace collbench {

/// A warning if collbench starts its own ranks inside a larger job, as in a batch script that lacks
/// srun, or under a launcher that it does not know. There is none if the user asked for that.
std::vector<std::string> unjoined_job_warnings(const LaunchOptions& options, const Launch& launch);

}  // namespace collbench
