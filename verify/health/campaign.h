#pragma once

#include <chrono>

#include "verify/health/examination.h"
#include "verify/run/session.h"

namespace collbench {

/// The last planned case is the probe, and the others run first on the whole job. No round is begun
/// that would end after `end`.
Campaign health_campaign(HealthTerms terms, std::chrono::steady_clock::time_point end);

}  // namespace collbench
