#pragma once

#include <string>
#include <vector>

#include "transports/launch/launch.h"

namespace collbench {

/// Before collbench starts a launcher. It throws under one that it cannot join, where each copy's
/// result would look like the whole job's.
void refuse_nested_launcher();

/// A warning if collbench starts its own ranks inside a larger job, as in a batch script that lacks
/// srun, or under a launcher that it does not know. There is none if the user asked for that.
std::vector<std::string> unjoined_job_warnings(const LaunchOptions& options, const Launch& launch);

}  // namespace collbench
