#pragma once

#include <string>

#include "reports/records/report.h"

namespace collbench {

/// Each host and uplink against the fleet, the hosts over time, and the pairs by rack.
std::string health_charts(const Health& health);

}  // namespace collbench
