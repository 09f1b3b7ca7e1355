#pragma once

#include <nlohmann/json_fwd.hpp>

#include "reports/traces/job_trace.h"
#include "reports/traces/profile_events.h"

namespace collbench::traces {

/// Joins the events of each call, and adds the profile's rank to the job. False if the document is
/// no profile.
bool add_profile(ProfileEvents& profile, const nlohmann::json& top, JobTrace& job);

}  // namespace collbench::traces
