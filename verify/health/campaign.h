#pragma once

#include <chrono>

#include "verify/health/examination.h"
#include "verify/run/session.h"

namespace collbench {

/// The last planned case is the probe, and the others run first on the whole job. No round is begun
/// that would end more than `length` after the run's first calls.
AdaptiveRun health_campaign(HealthTerms terms, std::chrono::nanoseconds length);

}  // namespace collbench
